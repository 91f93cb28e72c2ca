// Finds GPU work whose timestamps cannot be true. One such kernel would stretch its step, and empty all later ones.
//
// Impossible GPU times are handled in two ways, because different things are known:
// - While the SDK records, it knows when each piece of work was launched and when its record arrived. Those two times
//   bound the true one, so the SDK shifts the work into place and drops nothing (analysis/gpu/gpu_clock.hpp).
// - Another producer's file does not say when a record arrived, so there is no upper bound to shift to. Here the few
//   records that contradict the rest are dropped and reported. If many do, the clock is at fault, and all are kept.
#pragma once

#include <stepprof/detail/analysis/model/trace.hpp>

namespace stepprof::detail::command {

// Removes such work from the trace, and reports it in a finding. Each device's work must be in order of time.
void leave_out_strays(Trace& trace);

}  // namespace stepprof::detail::command
