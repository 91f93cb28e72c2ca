// The clocks. Every time that stepprof records or acts on comes from here.
#pragma once

#include <ctime>
#include <stepprof/detail/base/types.hpp>

namespace stepprof::detail::os {

STEPPROF_DETAIL_LOCAL inline Nanos monotonic_ns() noexcept {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * kSecond + now.tv_nsec;
}

// Returns the calling thread's CPU time. It is negative if the system cannot say, or only to a whole scheduler tick.
STEPPROF_DETAIL_LOCAL inline Nanos thread_cpu_ns() noexcept {
#if defined(_WIN32)
  return -1;
#else
  timespec used{};
  return clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used) == 0 ? used.tv_sec * kSecond + used.tv_nsec : -1;
#endif
}

// This uses builtins, because <x86intrin.h> adds most of a second to the compile time of every file.
STEPPROF_DETAIL_HOT Ticks cycle_counter() noexcept {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
  // ARM's generic timer runs at one rate on all cores.
  Ticks ticks = 0;
  __asm__ __volatile__("mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
#else
  return static_cast<Ticks>(monotonic_ns());
#endif
}

}  // namespace stepprof::detail::os
