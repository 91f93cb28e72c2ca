// Finds GPU work whose timestamps cannot be true. One such kernel would stretch its step, and empty all later ones.
#pragma once

#include <stepprof/detail/analysis/model/trace.hpp>

namespace stepprof::detail::command {

// Removes it from the trace, and names it in a finding. Each device's work must be in order of time.
void leave_out_strays(Trace& trace);

}  // namespace stepprof::detail::command
