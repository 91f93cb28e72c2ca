// Finds the steps of a profile with no markers, from an event that comes once a step.
#pragma once

#include "read/contents.hpp"

namespace stepprof::detail::command {

struct NamedCall {
  Nanos begin_ns;
  Nanos end_ns;
  std::uint32_t thread;
  std::string_view name;  // In the trace's sites.
};

// In order, and of all threads. Calls that overlap count as one.
std::vector<NamedCall> calls_named(const Trace& trace, std::string_view name);
std::vector<NamedCall> framework_calls(const Contents& contents);

struct Repeat {
  std::string name;
  std::size_t calls = 0;  // Outermost ones only: JAX nests each call in one of the same name.
  Nanos period_ns = 0;    // The median time from one call's start to the next.
  Nanos covered_ns = 0;
};

// The best first: a framework's own training call, else the regular event that covers the most time. Regularity
// alone would pick an inner op.
std::vector<Repeat> step_candidates(const Contents& contents);

// "\"update\" (24 calls, every 5.30 ms)", for the first few.
std::string repeats_text(const std::vector<Repeat>& repeats, std::size_t most);

}  // namespace stepprof::detail::command
