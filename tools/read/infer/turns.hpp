// Groups rounds of training into turns of the loop. A GAN, for example, has two rounds in each turn.
#pragma once

#include "read/infer/work.hpp"

namespace stepprof::detail::command {

struct Turns {
  std::vector<WorkRange> training;  // For each turn, runs from the start of its first round to the end of its last.
  bool begin_with_fetch = false;    // The profile shows each turn getting its batch.
  bool are_lopsided = false;  // One kind of round is rare, so a turn may as well run from one of those to the next.
};

// Treats each round as a turn of its own.
Turns one_turn_each(const WorkSequence& work, std::vector<WorkRange> rounds);

Turns group_into_turns(const WorkSequence& work, const std::vector<WorkRange>& rounds);

}  // namespace stepprof::detail::command
