// Finds the training loop in a profile that has no step markers, and checks the result against the profile.
//
// The evidence is tried in this order:
// 1. Gradients and updates: work.hpp lists the loop's work, rounds.hpp finds the training in it, turns.hpp groups that
//    into turns of the loop, and gaps.hpp gives each turn the work around it.
// 2. If there are none, the busiest function, or the busiest op after each fetch, stands in for the gradients.
// 3. Otherwise a step runs from one occurrence of a regular event to the next.
#pragma once

#include "read/infer/repeats.hpp"

namespace stepprof::detail::command {

struct Loop {
  std::string event;            // The name of an event that each step has. It is empty if no steps were found.
  std::vector<Marker> markers;  // The steps and the asides between them, in order.
  std::string doubt;            // A clause that says why the steps may be wrong. It is empty if they fit the profile.
};

// `step_event` is the user's choice of event, or is empty. If the profile has no such event, no steps are found.
Loop find_loop(const Contents& contents, const std::string& step_event);

// Returns the events that a user could choose with --step-event, the likeliest first.
std::vector<Repeat> step_event_choices(const Contents& contents);

}  // namespace stepprof::detail::command
