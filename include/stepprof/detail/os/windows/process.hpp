// Implements os/process.hpp on Windows.
#pragma once

#include <cstdlib>
#include <ctime>
#include <stepprof/detail/os/windows/text.hpp>
#include <string_view>

namespace stepprof::detail::os {
inline namespace STEPPROF_DETAIL_BACKEND {

inline constexpr bool kIsWindows = true;
inline constexpr const char* kHomeVariable = "USERPROFILE";

inline String environment(const char* name) {
  const wchar_t* value = ::_wgetenv(widened(name).c_str());
  return value != nullptr ? narrowed(value) : "";
}

inline String host_name() {
  wchar_t name[256];
  win32::Dword size = 256;
  return win32::get_computer_name(win32::kDnsHostName, name, &size) != 0 ? narrowed({name, size}) : "";
}

inline std::int64_t process_id() noexcept { return win32::process_id(); }
inline String ancestor_argument(std::string_view) { return {}; }
inline String working_folder() { return narrowed(full_path(".")); }
inline void local_time(std::time_t time, std::tm& local) noexcept { ::localtime_s(&local, &time); }

inline bool is_forked_copy() noexcept { return false; }

inline Vector<String> variable_names() {
  Vector<String> names;
  for (char** variable = _environ; variable != nullptr && *variable != nullptr; ++variable) {
    const std::string_view text = *variable;
    names.emplace_back(text.substr(0, text.find('=')));
  }
  return names;
}

inline void in_forked_child(void (*)()) noexcept {}

template <class Work>
void without_fork(Work work) {
  work();
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
