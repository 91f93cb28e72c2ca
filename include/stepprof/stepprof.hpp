// stepprof: one include and one macro give a training loop a true overview page in XProf and TensorBoard.
//
//   for (int n = 0; n < steps; ++n) {
//     STEPPROF_STEP(n);
//     { STEPPROF_INPUT("next batch"); ... }
//     { STEPPROF_SCOPE("forward"); ... }
//   }
//
// Run the program, then: xprof --logdir stepprof-logs. The other macros are in <stepprof/scope.hpp>.
#pragma once

#include <stepprof/detail/front/control.hpp>
#include <stepprof/detail/front/step_range.hpp>
#include <stepprof/scope.hpp>

/// Marks one training step, to the end of the block. The number is a label, and is always evaluated once.
#define STEPPROF_STEP(...)                               \
  STEPPROF_DETAIL_DECLARE(::stepprof::detail::StepGuard) \
  ([] {}, __FILE__, __LINE__, ::stepprof::detail::to_label(__VA_ARGS__))

namespace stepprof {
inline namespace STEPPROF_DETAIL_MODE {

/// For a range-based for: each element is a step, and fetching it is that step's input.
template <class Range>
[[nodiscard]] auto steps(Range&& range) {
  return detail::StepRange<Range>(std::forward<Range>(range));
}

/// For callbacks, where a step is not a block. Ends the step that the last begin_step() on this thread opened.
STEPPROF_DETAIL_HOT void begin_step(std::int64_t number) noexcept { detail::begin_callback_step(number); }
STEPPROF_DETAIL_HOT void end_step() noexcept { detail::end_callback_step(); }

/// Saves any open capture, applies the options, and counts steps from 0 again. Optional: the first step starts too.
STEPPROF_DETAIL_HOT Result start(const Options& options = {}) { return detail::start_profiler(options); }

/// Waits, 10 s at most, for the files. Nothing records after it until start(). Optional: exit stops too.
STEPPROF_DETAIL_HOT Result stop() { return detail::stop_profiler(); }

}  // namespace STEPPROF_DETAIL_MODE
}  // namespace stepprof

#if !defined(STEPPROF_COMPILED)
#include <stepprof/implementation.hpp>
#endif
