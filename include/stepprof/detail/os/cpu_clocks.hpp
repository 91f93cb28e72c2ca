// The CPU time of the process and of each of its threads, read from any thread. A negative time means unknown.
#pragma once

#include <ctime>
#include <stepprof/detail/base/types.hpp>

namespace stepprof::detail::os {
inline namespace STEPPROF_DETAIL_BACKEND {

#if defined(__linux__)
// Computes what pthread_getcpuclockid() would return. That call needs a pthread handle, which may no longer be valid.
inline clockid_t cpu_clock_of(std::uint32_t thread) noexcept { return static_cast<clockid_t>(~thread << 3U | 6U); }

inline Nanos read_clock(clockid_t clock) noexcept {
  timespec time{};
  return ::clock_gettime(clock, &time) == 0 ? time.tv_sec * kSecond + time.tv_nsec : -1;
}

// Returns a negative time if the thread has ended.
inline Nanos cpu_ns_of_thread(std::uint32_t id) noexcept { return read_clock(cpu_clock_of(id)); }
inline Nanos process_cpu_ns() noexcept { return read_clock(CLOCK_PROCESS_CPUTIME_ID); }
#else
inline Nanos cpu_ns_of_thread(std::uint32_t) noexcept { return -1; }
inline Nanos process_cpu_ns() noexcept { return -1; }
#endif

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
