// Tells the SDK's analysis what the file says about when its steps ran on the GPU.
#pragma once

#include "read/contents.hpp"

namespace stepprof::detail::command {

// `on_host` is parallel to the trace's steps.
void place_steps_on_gpu(Contents& contents, const std::vector<Marker>& on_host);

}  // namespace stepprof::detail::command
