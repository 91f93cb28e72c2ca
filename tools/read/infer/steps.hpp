// Decides what a file's steps are, and analyses it with them.
#pragma once

#include "read/contents.hpp"
#include "read/runs/capture.hpp"

namespace stepprof::detail::command {

bool has_markers(const Contents& contents);

// Leaves the steps to be inferred.
void forget_markers(Contents& contents);

// The steps are the markers; else the calls of `step_event`, or of the best candidate; else one is made up.
Capture make_capture(Contents contents, const std::string& step_event = {});

}  // namespace stepprof::detail::command
