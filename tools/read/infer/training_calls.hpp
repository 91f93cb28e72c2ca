// Chooses the calls that are a profile's training steps, where it has no markers.
#pragma once

#include "read/contents.hpp"

namespace stepprof::detail::command {

struct TrainingCalls {
  std::string event;          // What each step starts or ends with. Empty if nothing repeats.
  std::vector<Marker> calls;  // In order. One may span several calls, from the first micro-batch to the update.
};

// `step_event` is the user's choice, or empty.
TrainingCalls find_training_calls(const Contents& contents, const std::string& step_event);

}  // namespace stepprof::detail::command
