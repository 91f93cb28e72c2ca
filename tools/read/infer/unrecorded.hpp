// Finds the time in a framework's steps in which no op ran. It may be a loader, a callback or a sleep, so it is no
// evidence of compute, even if the user has put an annotation around it.
#pragma once

#include "read/contents.hpp"

namespace stepprof::detail::command {

// Sets Trace::unrecorded and Trace::unrecorded_scope. The steps must have their phases, and must not run on a GPU.
void find_unrecorded_time(Contents& contents);

}  // namespace stepprof::detail::command
