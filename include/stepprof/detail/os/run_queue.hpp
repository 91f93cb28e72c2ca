// How long threads have waited for a core, by the kernel's count.
#pragma once

#if defined(__linux__)
#include <sys/resource.h>
#endif

#include <stepprof/detail/os/system_files.hpp>

namespace stepprof::detail::os {
inline namespace STEPPROF_DETAIL_BACKEND {

struct SchedulerCounts {
  // The time spent waiting for a core, or a negative number where the kernel keeps no count. It grows as the thread
  // gets a core, so it is up to date for a thread that asks for its own.
  Nanos run_queue_ns;
  std::int64_t turns;  // How often the thread has got a core, or 0 if that is unknown.
};

// `path` is a thread's schedstat.
inline SchedulerCounts read_scheduler_counts(const char* path) noexcept {
  char bytes[96];
  // The fields are the time on a core, the time waiting for one, and the number of turns. All are 0 while the kernel
  // does not count them.
  std::string_view fields = read_system_file(path, bytes);
  take_until(fields, ' ');
  const auto waited = parse_whole_number(take_until(fields, ' '));
  const std::string_view turns = trimmed(fields);
  return {waited && turns != "0" ? *waited : -1, parse_whole_number(turns).value_or(0)};
}

inline Nanos own_run_queue_ns() noexcept { return read_scheduler_counts("/proc/thread-self/schedstat").run_queue_ns; }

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
