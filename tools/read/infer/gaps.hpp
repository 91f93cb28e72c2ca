// Shares out the work between the training of one turn and that of the next.
//
// Most gaps are alike: they hold the tail of one turn, such as logging, and the head of the next, such as its fetch and
// its forward pass. Whatever a gap holds beyond that is an aside.
//
//   usual gap    | training | tail |                   head | training |
//   longer gap   | training | tail | validation ... |  head | training |
#pragma once

#include "read/infer/turns.hpp"

namespace stepprof::detail::command {

// Returns a marker for each turn, from its head to its tail, and one with `is_evaluation` set for each aside, in order.
std::vector<Marker> mark_turns(const Trace& trace, const WorkSequence& work, const Turns& turns);

}  // namespace stepprof::detail::command
