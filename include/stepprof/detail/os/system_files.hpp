// Reads the files under /proc and /sys, which only Linux has.
//
// The calls go straight to the kernel. Sanitizers and preloaded I/O tracers would allocate, and they assume that a
// process has one table of descriptors, whereas stepprof's threads have tables of their own.
#pragma once

#if defined(__linux__)
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

#include <cerrno>
#include <optional>
#include <stepprof/detail/base/parsing.hpp>

namespace stepprof::detail::os {
inline namespace STEPPROF_DETAIL_BACKEND {

// Returns the start of the file, in `bytes`, or empty text. It does not allocate, leaves errno alone, and is no point
// of cancellation, so a marker may call it.
template <std::size_t kSize>
std::string_view read_system_file([[maybe_unused]] const char* path, char (&bytes)[kSize]) noexcept {
  long size = 0;
#if defined(__linux__)
  const int saved_errno = errno;
  if (const long descriptor = ::syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC); descriptor >= 0) {
    size = ::syscall(SYS_read, descriptor, bytes, kSize);
    ::syscall(SYS_close, descriptor);
  }
  errno = saved_errno;
#endif
  return {bytes, size > 0 ? static_cast<std::size_t>(size) : 0};
}

// Returns the first 4 KiB of the file, or empty text.
inline String read_system_file(const String& path) {
  char bytes[4096];
  return String(read_system_file(path.c_str(), bytes));
}

// Returns what follows `key` and its colon in a `status` file, or empty text.
inline std::string_view status_field(std::string_view status, std::string_view key) {
  while (!status.empty()) {
    std::string_view line = take_until(status, '\n');
    if (take_until(line, ':') == key) return trimmed(line);
  }
  return {};
}

// The fields of a `stat` file, numbered as in proc(5).
enum class ProcField : std::uint8_t {
  kState = 3,
  kParent = 4,
  kFlags = 9,
  kMinorFaults = 10,
  kMajorFaults = 12,
  kUserTime = 14,
  kSystemTime = 15,
  kStartTime = 22
};

// Returns one field of the text of a `stat` file.
inline std::string_view field_in_stat(std::string_view stat, ProcField field) noexcept {
  // The second field is a name in parentheses, which may hold anything.
  std::string_view rest = stat.substr(stat.rfind(')') + 1);
  for (std::size_t before = 2; before < index_of(field); ++before) take_until(rest, ' ');
  return take_until(rest, ' ');
}

// `task` is a folder under /proc, such as "self". Returns empty text if the task has gone, or without /proc.
inline String stat_field(const String& task, ProcField field) {
  return String(field_in_stat(read_system_file("/proc/" + task + "/stat"), field));
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
