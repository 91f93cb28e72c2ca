// os/process.hpp on Windows.
#pragma once

#include <cstdlib>
#include <ctime>
#include <stepprof/detail/os/windows/text.hpp>
#include <string>
#include <string_view>

namespace stepprof::detail::os {

inline constexpr bool kIsWindows = true;
inline constexpr const char* kHomeVariable = "USERPROFILE";

inline std::string environment(const char* name) {
  const wchar_t* value = ::_wgetenv(widened(name).c_str());
  return value != nullptr ? narrowed(value) : "";
}

inline std::string host_name() {
  wchar_t name[256];
  win32::Dword size = 256;
  return win32::get_computer_name(win32::kDnsHostName, name, &size) != 0 ? narrowed({name, size}) : "";
}

inline std::int64_t process_id() noexcept { return win32::process_id(); }
inline std::string ancestor_argument(std::string_view) { return {}; }
inline std::string working_folder() { return narrowed(full_path(".")); }
inline void local_time(std::time_t time, std::tm& local) noexcept { ::localtime_s(&local, &time); }

inline void* reserve_memory(std::size_t bytes) noexcept {
  return win32::allocate_pages(nullptr, bytes, win32::kCommitAndReserve, win32::kReadWrite);
}

inline void prefer_huge_pages(void*, std::size_t) noexcept {}

// A console needs UTF-16, and anything else gets UTF-8. It must not allocate: it also tells that memory has run out.
inline void write_to_stderr(std::string_view text) noexcept {
  constexpr int kRoom = 4096;
  wchar_t wide[kRoom];
  const int size = win32::to_wide(win32::kUtf8CodePage, 0, text.data(), static_cast<int>(text.size()), wide, kRoom);
  const win32::Handle output = win32::standard_handle(win32::kStandardError);
  win32::Dword written = 0;
  if (size > 0 && win32::write_console(output, wide, static_cast<win32::Dword>(size), &written, nullptr) != 0) return;
  win32::write_file(output, text.data(), static_cast<win32::Dword>(text.size()), &written, nullptr);
}

inline void in_forked_child(void (*)()) noexcept {}

}  // namespace stepprof::detail::os
