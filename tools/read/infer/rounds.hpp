// Finds the training in a loop's work. A round is one or more passes that compute gradients, and the update that
// follows them, so under gradient accumulation it holds several micro-batches.
#pragma once

#include "read/infer/work.hpp"

namespace stepprof::detail::command {

// Each range runs from the round's first gradient to the end of its update. The result is empty if no work has the
// sign of a gradient or of an update.
std::vector<WorkRange> find_rounds(const WorkSequence& work);

}  // namespace stepprof::detail::command
