// Finds the steps of a profile with no markers, from an event that comes once a step.
#pragma once

#include <stepprof/detail/trace/trace.hpp>
#include <string>
#include <vector>

namespace stepprof::detail::command {

struct Repeat {
  std::string name;
  std::size_t calls = 0;  // Outermost ones only: JAX nests each call in one of the same name.
  Nanos period_ns = 0;    // The median time from one call's start to the next.
  Nanos covered_ns = 0;
};

// The best first: a framework's own training call, else the regular event that covers the most time. Regularity
// alone would pick an inner op.
std::vector<Repeat> step_candidates(const Trace& trace);

// A step runs from one call's start to the next. Empty if there is no such event.
std::vector<Step> steps_from_event(const Trace& trace, const std::string& name);

// "\"update\" (24 calls, every 5.30 ms)", for a few of them from `first` on.
std::string repeats_text(const std::vector<Repeat>& repeats, std::size_t first, std::size_t most);

}  // namespace stepprof::detail::command
