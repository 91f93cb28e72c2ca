// Implements os/files.hpp on Windows.
#pragma once

#include <direct.h>
#include <fcntl.h>
#include <io.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <ctime>
#include <optional>
#include <stepprof/detail/os/windows/text.hpp>
#include <utility>

namespace stepprof::detail::os {
inline namespace STEPPROF_DETAIL_BACKEND {

enum class OpenMode : std::uint8_t { kCreate, kExisting, kAppend };

inline int open_to_write(const String& path, OpenMode mode) {
  const int flags = mode == OpenMode::kCreate   ? _O_CREAT | _O_EXCL
                    : mode == OpenMode::kAppend ? _O_CREAT | _O_APPEND
                                                : 0;
  return ::_wopen(native_path(path).c_str(), _O_WRONLY | _O_BINARY | _O_NOINHERIT | flags, _S_IREAD | _S_IWRITE);
}

inline std::ptrdiff_t write_some(int descriptor, std::uint64_t offset, std::string_view bytes) noexcept {
  if (::_lseeki64(descriptor, static_cast<std::int64_t>(offset), SEEK_SET) < 0) return -1;
  return ::_write(descriptor, bytes.data(), static_cast<unsigned>(std::min(bytes.size(), 16 * kMebibyte)));
}

inline int close_file(int descriptor) noexcept { return ::_close(descriptor); }

inline std::ptrdiff_t read_start(const char* path, char* bytes, unsigned size) {
  const int descriptor = ::_wopen(native_path(path).c_str(), _O_RDONLY | _O_BINARY | _O_NOINHERIT);
  if (descriptor < 0) return -1;
  const int read = ::_read(descriptor, bytes, size);
  ::_close(descriptor);
  return read;
}

inline std::optional<win32::FileFacts> facts_of(const String& path) {
  win32::FileFacts facts{};
  if (win32::get_file_facts(native_path(path).c_str(), 0, &facts) == 0) return std::nullopt;
  return facts;
}

inline bool exists(const String& path) { return facts_of(path).has_value(); }

inline std::optional<Nanos> modified_ns(const String& path) {
  constexpr std::int64_t kUnixEpoch = 116444736000000000;
  const auto facts = facts_of(path);
  if (!facts || (facts->attributes & win32::kIsFolder) != 0) return std::nullopt;
  return (bit_copy<std::int64_t>(facts->written) - kUnixEpoch) * 100;
}

inline int check_folder(const String& path) {
  const auto facts = facts_of(path);
  if (!facts) return ENOENT;
  return (facts->attributes & win32::kIsFolder) != 0 ? 0 : ENOTDIR;
}

inline int make_folder(const String& path) { return ::_wmkdir(native_path(path).c_str()) == 0 ? 0 : errno; }

// A viewer or a virus scanner that is reading the old file keeps it from being replaced, usually for a moment.
inline int rename_file(const String& from, const String& to) {
  for (int attempt = 0; attempt < 20; ++attempt) {
    if (win32::move_file(native_path(from).c_str(), native_path(to).c_str(), win32::kReplaceExisting) != 0) return 0;
    const win32::Dword error = win32::last_error();
    if (error != win32::kAccessDenied && error != win32::kSharingViolation) return ENOENT;
    const timespec pause{0, 50 * kMillisecond};
    ::nanosleep(&pause, nullptr);
  }
  return EACCES;
}

inline bool remove_file(const String& path) { return ::_wunlink(native_path(path).c_str()) == 0; }
inline void remove_folder_if_empty(const String& path) { ::_wrmdir(native_path(path).c_str()); }
inline void refresh_folder(const String&) noexcept {}

inline Vector<String> list_folder(const String& path) {
  Vector<String> names;
  _wfinddata64_t entry{};
  const std::intptr_t search = ::_wfindfirst64((native_path(path) + L"\\*").c_str(), &entry);
  if (search == -1) return names;
  do {
    const String name = narrowed(entry.name);
    if (name != "." && name != "..") names.push_back(name);
  } while (::_wfindnext64(search, &entry) == 0);
  ::_findclose(search);
  return names;
}

// Windows keeps a working folder for each drive, so the system has to make the path absolute.
inline std::pair<String, String> anchored(const String& path, const String&) {
  String full = narrowed(full_path(path));
  std::replace(full.begin(), full.end(), '\\', '/');
  // The root is "C:", or the first slash of "//server/share".
  const std::size_t root = std::min<std::size_t>(full[0] == '/' ? 1 : 2, full.size());
  return {full.substr(0, root), full.substr(root)};
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
