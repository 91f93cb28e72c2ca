// Sets of time, as stretches that are in order and do not touch.
#pragma once

#include <stepprof/detail/analysis/model/tables.hpp>
#include <vector>

namespace stepprof::detail::command {

using Stretches = std::vector<Stretch>;

// From stretches in any order.
inline Stretches united(Stretches parts) {
  std::sort(parts.begin(), parts.end(), [](Stretch a, Stretch b) { return a.begin_ns < b.begin_ns; });
  Stretches whole;
  for (const Stretch part : parts) {
    if (!whole.empty() && part.begin_ns <= whole.back().end_ns) {
      whole.back().end_ns = std::max(whole.back().end_ns, part.end_ns);
    } else if (part.end_ns > part.begin_ns) {
      whole.push_back(part);
    }
  }
  return whole;
}

// Calls visit(part) for each part of the set that lies in the window.
template <class Visit>
void for_each_within(const Stretches& set, Stretch window, Visit visit) {
  for (auto at = first_ending_after(set, window.begin_ns); at != set.end() && at->begin_ns < window.end_ns; ++at) {
    visit(Stretch{std::max(at->begin_ns, window.begin_ns), std::min(at->end_ns, window.end_ns)});
  }
}

inline Nanos time_within(const Stretches& set, Stretch window) {
  Nanos time = 0;
  for_each_within(set, window, [&time](Stretch part) { time += part.end_ns - part.begin_ns; });
  return time;
}

inline Stretches without(const Stretches& set, const Stretches& holes) {
  Stretches left;
  for (const Stretch stretch : set) {
    Nanos from = stretch.begin_ns;
    for_each_within(holes, stretch, [&](Stretch hole) {
      if (hole.begin_ns > from) left.push_back({from, hole.begin_ns});
      from = hole.end_ns;
    });
    if (stretch.end_ns > from) left.push_back({from, stretch.end_ns});
  }
  return left;
}

// When any thread is in an event for which counts(thread, site) holds.
template <class Counts>
Stretches time_in_events(const Trace& trace, Counts counts) {
  Stretches parts;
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
