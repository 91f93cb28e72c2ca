// Other producers mark only a part of each step, such as the call that starts it. This lays whole steps around those.
//
//   host    | load | mark |          | load | mark |          | eval | eval |   | load | mark |
//   pool                  | program |              | program |                                | program |
//   result  |<------- step -------->|<-------- step -------->|<--- aside --->|<--------- step -------->|
#pragma once

#include "read/contents.hpp"

namespace stepprof::detail::command {

enum class Marking : std::uint8_t {
  kMarked,    // The time before a marker belongs to its step.
  kInferred,  // A step runs from one call, or the input before it, to the next.
};

// Returns the complete steps. The markers must be in order. Those that mark evaluation become asides, as do events
// between the markers that are named for evaluation or checkpoints.
std::vector<Marker> complete_steps(Contents& contents, std::vector<Marker> markers, Marking marking);

}  // namespace stepprof::detail::command
