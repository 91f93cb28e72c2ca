// How long threads have waited for a core, by the kernel's count.
#pragma once

#if defined(__linux__)
#include <sys/resource.h>
#endif

#include <stepprof/detail/os/system_files.hpp>

namespace stepprof::detail::os {
inline namespace STEPPROF_DETAIL_BACKEND {

// `path` is a thread's schedstat. Returns a negative number where the kernel keeps no count. The count grows as the
// thread gets a core, so it is up to date for a thread that asks for its own.
inline Nanos read_run_queue_ns(const char* path) noexcept {
  char bytes[96];
  // The fields are the time on a core, the time waiting for one, and the number of turns. All are 0 while the kernel
  // does not count them.
  std::string_view fields = read_system_file(path, bytes);
  take_until(fields, ' ');
  const auto waited = parse_whole_number(take_until(fields, ' '));
  return waited && trimmed(fields) != "0" ? *waited : -1;
}

inline Nanos own_run_queue_ns() noexcept { return read_run_queue_ns("/proc/thread-self/schedstat"); }

// Returns how often the calling thread has blocked, or a negative number. This is far cheaper to ask than its time in
// the run queue.
inline std::int64_t own_times_blocked() noexcept {
#if defined(__linux__)
  rusage usage;
  if (::getrusage(RUSAGE_THREAD, &usage) == 0) return usage.ru_nvcsw;
#endif
  return -1;
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
