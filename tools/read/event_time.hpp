// Finds the time that chosen events of a trace cover.
#pragma once

#include <stepprof/detail/analysis/model/trace.hpp>

namespace stepprof::detail::command {

// Returns the intervals in which any thread is in an event for which counts(thread, site) is true.
template <class Counts>
Intervals time_in_events(const Trace& trace, Counts counts) {
  Intervals parts;
  for (std::uint32_t thread = 0; thread < trace.threads.size(); ++thread) {
    Nanos covered_until = -kForever;
    for (const Event& event : trace.threads[thread].events) {
      if (event.end_ns <= covered_until || !counts(thread, event.site)) continue;
      parts.push_back({event.begin_ns, event.end_ns});
      covered_until = event.end_ns;
    }
  }
  return united(std::move(parts));
}

}  // namespace stepprof::detail::command
