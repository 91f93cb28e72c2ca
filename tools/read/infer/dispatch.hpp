// A JAX call returns at once, and its program runs later, on a pool's threads or a TPU. This ties the two together.
#pragma once

#include "read/contents.hpp"

namespace stepprof::detail::command {

struct Dispatch {
  Nanos called_ns = 0;
  Nanos done_ns = 0;  // It is kForever if the profile ended before the program ran.
  std::int64_t program_id = 0;
};

// Returns the dispatches in order of their calls. There are none if a GPU ran the work, as its records name their
// calls.
std::vector<Dispatch> match_dispatches(const Contents& contents);

std::vector<Dispatch>::const_iterator first_called_from(const std::vector<Dispatch>& dispatches, Nanos time);

}  // namespace stepprof::detail::command
