// A JAX call returns at once, and its program runs later, on a pool's threads or a TPU. This ties the two together.
#pragma once

#include "read/contents.hpp"

namespace stepprof::detail::command {

struct Dispatch {
  Nanos called_ns = 0;
  Nanos done_ns = 0;  // kForever if the profile ended before the program ran.
};

// By called_ns. Empty if a GPU ran the work: its records name their launches.
std::vector<Dispatch> match_dispatches(const Contents& contents);

}  // namespace stepprof::detail::command
