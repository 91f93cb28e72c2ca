// How the training thread and stepprof's own threads talk without waiting for each other.
#pragma once

#include <atomic>
#include <stepprof/detail/sources/steps/schedule.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// As a trigger's first step: the next one, whichever that is.
inline constexpr std::int64_t kAtOnce = 0;

struct StepSignals {
  // Written by the training thread.
  std::atomic<std::int64_t> seen{0};
  std::atomic<Ticks> last_end{0};

  // Taken by the training thread at the end of a step.
  alignas(64) std::atomic<bool> has_request{false};
  std::atomic<WindowMask> end_now{0};
  std::atomic<bool> cancel_future_windows{false};
  std::atomic<std::int64_t> trigger_first{kAtOnce};
  std::atomic<std::int64_t> trigger_steps{0};  // Written last; 0 once taken.

  // Taken by the collector: save the recent steps once this many have been seen.
  std::atomic<std::int64_t> save_recent_at{kNever};

  void announce() noexcept { has_request.store(true, std::memory_order_release); }
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
