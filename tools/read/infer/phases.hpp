// Works out what the SDK records with each of its own steps: the time that the step spent in input, waits and asides.
#pragma once

#include "read/contents.hpp"
#include "read/event_time.hpp"

namespace stepprof::detail::command {

// Returns true for a thread on which tf.data prepares batches. Such a thread does not hold the loop up.
bool is_loader(const Thread& thread);

// Returns the intervals in which any XLA program was running.
Intervals time_in_programs(const Contents& contents);

// Returns the intervals in which the loop on that thread waits for data. TensorFlow may record the wait on a pool's
// thread, while the loop's own thread is blocked.
Intervals waits_for_input(const Contents& contents, std::uint32_t loop_thread);

// The trace must have its steps. The markers are parallel to them, or are empty if the only step is made up.
void add_phases(Contents& contents, const std::vector<Marker>& markers);

}  // namespace stepprof::detail::command
