// stepprof's text is UTF-8, and Windows' is UTF-16.
#pragma once

#include <algorithm>
#include <stepprof/detail/base/containers.hpp>
#include <stepprof/detail/os/windows/api.hpp>
#include <string>
#include <string_view>

namespace stepprof::detail::os {
inline namespace STEPPROF_DETAIL_BACKEND {

// Text that is not UTF-8 is taken to be in the system's code page, as main()'s arguments are.
inline std::wstring widened(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  const int size = static_cast<int>(text.size());
  int used = win32::to_wide(win32::kUtf8CodePage, win32::kRejectInvalidText, text.data(), size, wide.data(), size);
  if (used == 0) used = win32::to_wide(win32::kAnsiCodePage, 0, text.data(), size, wide.data(), size);
  wide.resize(static_cast<std::size_t>(used));
  return wide;
}

inline String narrowed(std::wstring_view wide) {
  String text(3 * wide.size(), '\0');
  const int used = win32::to_narrow(win32::kUtf8CodePage, 0, wide.data(), static_cast<int>(wide.size()), text.data(),
                                    static_cast<int>(text.size()), nullptr, nullptr);
  text.resize(static_cast<std::size_t>(used));
  return text;
}

inline std::wstring full_path(const String& path) {
  const std::wstring wide = widened(path);
  std::wstring full(win32::get_full_path(wide.c_str(), 0, nullptr, nullptr), L'\0');
  const std::size_t used =
      win32::get_full_path(wide.c_str(), static_cast<win32::Dword>(full.size()), full.data(), nullptr);
  return used > 0 && used < full.size() ? full.substr(0, used) : wide;
}

// A path of about 260 characters or more needs a prefix.
inline std::wstring native_path(const String& path) {
  std::wstring full = full_path(path);
  if (full.size() < 240) return full;
  return full[0] == L'\\' ? L"\\\\?\\UNC" + full.substr(1) : L"\\\\?\\" + full;
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
