// Works out the steps of a profile that does not record them completely, and what each step's time went to.
#pragma once

#include "read/contents.hpp"

namespace stepprof::detail::command {

// Sets the trace's steps, and returns a marker for each. The steps come from the file's markers; without markers, from
// `step_event` or from the loop's structure. If none are found, the whole trace becomes one step, which has no marker.
std::vector<Marker> infer_steps(Contents& contents, const std::string& step_event);

}  // namespace stepprof::detail::command
