// How the training thread and stepprof's own threads talk without waiting for each other.
#pragma once

#include <atomic>
#include <stepprof/detail/sources/steps/schedule.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// As a trigger's first step, this means the next step, whichever that is.
inline constexpr std::int64_t kAtOnce = 0;

struct StepSignals {
  // The training thread writes these members.
  std::atomic<std::int64_t> seen{0};
  std::atomic<Ticks> last_end{0};
  std::atomic<Ticks> first_end{0};  // This is 0 until the first step has ended.

  // The training thread takes these members at the end of a step.
  alignas(64) std::atomic<bool> has_request{false};
  std::atomic<WindowMask> end_now{0};
  std::atomic<std::int64_t> scopes_per_step{0};  // The mean in the latest block of sampled steps.
  std::atomic<bool> cancel_future_windows{false};
  std::atomic<std::int64_t> trigger_first{kAtOnce};
  std::atomic<std::int64_t> trigger_steps{0};  // This is written last, and is 0 once the request has been taken.

  // The collector takes this, and saves the recent steps once this many steps have been seen.
  std::atomic<std::int64_t> save_recent_at{kNever};

  void announce() noexcept { has_request.store(true, std::memory_order_release); }
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
