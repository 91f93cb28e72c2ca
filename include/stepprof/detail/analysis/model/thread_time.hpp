// A step's second split: its thread was running, blocked, or runnable and waiting for a core; and what else ran.
#pragma once

#include <stepprof/detail/base/types.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// The numbers are part of the file format.
enum class ThreadClocks : std::uint8_t {
  kNone,
  kCpuOnly,  // The kernel does not count waits for a core, so they are part of `blocked`.
  kAll,
};

// The rest of the step is running.
template <class Time>
struct OffCpu {
  Time blocked = 0;
  Time runnable = 0;
  // The parts of those in what counts as work: outside every input, wait and aside.
  Time blocked_in_work = 0;
  Time runnable_in_work = 0;
};

// How the whole process used the machine over some stretch of time. Nothing is known while `span_ns` is 0.
struct Load {
  Nanos span_ns = 0;
  Nanos running_ns = 0;      // Summed over the program's threads.
  Nanos throttled_ns = 0;    // How long its cgroup was stopped for having used up its CPU limit, summed over the cores.
  std::int64_t cores = 0;    // That the steps' thread may run on.
  std::int64_t threads = 0;  // The most that the program had.
  std::int64_t limit_millicores = 0;  // Its cgroup's, or 0.
};

// Means for one step. Running is the rest of `step_ns`.
struct ThreadTime : OffCpu<double> {
  double step_ns = 0;
  ThreadClocks clocks = ThreadClocks::kAll;
  bool is_sampled = false;  // From outside the thread, so the part in work is an estimate.

  double running() const noexcept { return step_ns - blocked - runnable; }
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
