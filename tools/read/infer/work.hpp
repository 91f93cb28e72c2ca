// Reduces a profile to what its loop did, in order: its outermost ops, function calls and waits for a batch.
#pragma once

#include "read/contents.hpp"

namespace stepprof::detail::command {

struct Work {
  Nanos begin_ns = 0;
  Nanos end_ns = 0;
  std::uint32_t thread = 0;
  std::uint32_t site = kNoIndex;  // Indexes Trace::sites. It is kNoIndex for a fetch that another thread stood in for.
  // Tells apart the graphs or programs that run under one function's name, as Keras's training and validation do.
  std::int64_t variant = 0;
  Signs signs = 0;           // Includes the signs of what ran inside it.
  bool is_function = false;  // It is a call of a tf.function or of a jitted function.

  bool has(Signs any) const noexcept { return (signs & any) != 0; }
};

// The work is sorted by time, and does not overlap.
using WorkSequence = std::vector<Work>;

// The positions [first, end) in a WorkSequence.
struct WorkRange {
  std::size_t first = 0;
  std::size_t end = 0;

  std::size_t size() const noexcept { return end - first; }
};

WorkSequence work_sequence(const Contents& contents);

// Returns how many pieces of work in the range have any of these signs.
std::size_t count_with(const WorkSequence& work, WorkRange range, Signs any);

// Returns the part of the range from its first fetch to its last, which is empty if it has no fetch.
WorkRange fetches_in(const WorkSequence& work, WorkRange range);

// Returns true if the model ran in the range, or a function that may be the model.
bool runs_model(const WorkSequence& work, WorkRange range);

}  // namespace stepprof::detail::command
