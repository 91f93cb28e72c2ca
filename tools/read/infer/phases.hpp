// Gives steps what the SDK records with each of its own: the time in input, waits and asides, on the steps' thread.
#pragma once

#include "read/contents.hpp"
#include "read/event_time.hpp"

namespace stepprof::detail::command {

// When the loop on that thread is waiting for data. TensorFlow may do that on a pool's thread, while the loop's own is
// blocked; a loader's thread holds nobody up.
Intervals waits_for_input(const Contents& contents, std::uint32_t loop_thread);

// The trace has its steps, and the markers are parallel to them unless the only step is made up.
void add_phases(Contents& contents, const std::vector<Marker>& markers);

}  // namespace stepprof::detail::command
