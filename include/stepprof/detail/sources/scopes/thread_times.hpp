// Reads a thread's own clocks for it, at the edges of its steps and phases during a capture.
#pragma once

#include <stepprof/detail/os/clock.hpp>
#include <stepprof/detail/os/run_queue.hpp>
#include <stepprof/detail/recorder/clock/timebase.hpp>
#include <stepprof/detail/sources/scopes/program_thread.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// Returns how much of `off_ns`, the thread's time off the CPU since the last call, it spent waiting for a core.
inline Nanos wait_for_core(ProgramThread& thread, Nanos off_ns) noexcept {
  if (thread.clocks != ThreadClocks::kAll) return 0;
  auto& last = thread.last_reading;
  const Nanos before_ns = last.run_queue_ns;
  const std::int64_t times_blocked = os::own_times_blocked();
  // A thread that has not blocked has waited for a core throughout.
  const bool has_blocked = times_blocked < 0 || std::exchange(last.times_blocked, times_blocked) != times_blocked;
  const Nanos now_ns = has_blocked ? os::own_run_queue_ns() : before_ns + off_ns;
  if (now_ns >= 0) last.run_queue_ns = now_ns;
  return std::max<Nanos>(last.run_queue_ns - before_ns, 0);
}

// Reads the clocks and returns the time just after, which the caller takes as the edge. The kernel may preempt the
// thread when it is asked for the CPU time, and that wait belongs to the phase that used up the time slice.
__attribute__((noinline)) inline Ticks read_thread_clocks(ProgramThread& thread, const Timebase& timebase) noexcept {
  // A reading is a system call of a few tenths of a microsecond. This keeps them under 1% of the finest loop.
  constexpr Nanos kShortestInterval = 50 * kMicrosecond;
  constexpr Nanos kWorthAsking = 200 * kMicrosecond;
  const os::QuietFloats quiet;
  const Nanos cpu_ns = os::thread_cpu_ns();
  const Ticks now = timebase.now();
  if (cpu_ns < 0) return now;
  auto& last = thread.last_reading;
  const auto ticks = [&timebase](Nanos nanos) {
    return static_cast<std::int64_t>(timebase.to_ticks(std::max<Nanos>(nanos, 0)));
  };
  if (thread.clocks == ThreadClocks::kNone) {
    last.times_blocked = os::own_times_blocked();
    last.run_queue_ns = os::own_run_queue_ns();
    thread.clocks = last.run_queue_ns >= 0 ? ThreadClocks::kAll : ThreadClocks::kCpuOnly;
  } else {
    const auto elapsed = static_cast<std::int64_t>(now - last.at);
    const auto waited = [&](std::int64_t off) {
      return ticks(wait_for_core(thread, timebase.to_nanos(static_cast<Ticks>(off))));
    };
    thread.off_cpu.advance(thread.phases.phase(), elapsed, ticks(cpu_ns - last.cpu_ns), ticks(kWorthAsking), waited);
  }
  last.at = now;
  last.cpu_ns = cpu_ns;
  thread.next_cpu_reading = now + timebase.to_ticks(kShortestInterval);
  return now;
}

// Only threads that mark steps are ever read.
STEPPROF_DETAIL_HOT Ticks step_edge(ProgramThread& thread, const Timebase& timebase, bool is_recorded) noexcept {
  const Ticks now = timebase.now();
  const bool is_due = is_recorded && (now >= thread.next_cpu_reading || thread.clocks == ThreadClocks::kNone);
  return STEPPROF_DETAIL_UNLIKELY(is_due) ? read_thread_clocks(thread, timebase) : now;
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
