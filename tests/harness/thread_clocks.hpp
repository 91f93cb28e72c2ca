// The calling thread's own clocks, as Linux keeps them.
#pragma once

#include <ctime>
#include <fstream>
#include <harness/scenario.hpp>

namespace harness {

inline double cpu_ms() {
  timespec used{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return static_cast<double>(used.tv_sec) * 1e3 + static_cast<double>(used.tv_nsec) / 1e6;
}

// The time that the thread has waited for a core.
inline double run_queue_ms() {
  double running_ns = 0;
  double waiting_ns = 0;
  std::ifstream("/proc/thread-self/schedstat") >> running_ns >> waiting_ns;
  return waiting_ns / 1e6;
}

// A clock that advances only while the thread is blocked.
inline double blocked_ms() { return now_ms() - cpu_ms() - run_queue_ms(); }

}  // namespace harness
