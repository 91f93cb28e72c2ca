// How a thread's events nest: their order, their parents and their self time.
#pragma once

#include <algorithm>
#include <stepprof/detail/trace/trace.hpp>
#include <vector>

namespace stepprof::detail {

inline bool comes_before(const Event& a, const Event& b) noexcept {
  return a.begin_ns != b.begin_ns ? a.begin_ns < b.begin_ns : a.end_ns > b.end_ns;
}

// Scopes are recorded as they end, so children come first. This puts parents first, in place and in linear time;
// only events that overlap without nesting need the sort.
inline void put_parents_first(std::vector<Event>& events) {
  std::vector<Event> enclosing;
  std::size_t out = events.size();
  const auto place_innermost = [&] {
    events[--out] = enclosing.back();
    enclosing.pop_back();
  };
  for (std::size_t in = events.size(); in-- > 0;) {
    const Event event = events[in];
    while (!enclosing.empty() && enclosing.back().begin_ns > event.begin_ns) place_innermost();
    enclosing.push_back(event);
  }
  while (!enclosing.empty()) place_innermost();
  if (!std::is_sorted(events.begin(), events.end(), comes_before)) {
    std::stable_sort(events.begin(), events.end(), comes_before);
  }
}

// Calls visit(event, from_ns, to_ns) for each stretch in which `event` is the innermost one open, in order of time.
template <class Visit>
void for_each_innermost(const std::vector<Event>& events, Visit&& visit) {
  std::vector<const Event*> open;
  Nanos now = -kForever;
  const auto advance_to = [&](Nanos time) {
    while (!open.empty()) {
      const Event& innermost = *open.back();
      const Nanos until = std::min(innermost.end_ns, time);
      if (until > now) visit(innermost, now, until);
      now = std::max(now, until);
      if (innermost.end_ns > time) return;
      open.pop_back();
    }
    now = time;
  };
  for (const Event& event : events) {
    advance_to(event.begin_ns);
    open.push_back(&event);
  }
  advance_to(kForever);
}

// For each event, the index of the one that encloses it, or kNoIndex.
inline std::vector<std::uint32_t> parents_of(const std::vector<Event>& events) {
  std::vector<std::uint32_t> parents(events.size(), kNoIndex);
  for (std::uint32_t i = 1; i < events.size(); ++i) {
    std::uint32_t parent = i - 1;
    while (parent != kNoIndex && events[parent].end_ns <= events[i].begin_ns) parent = parents[parent];
    parents[i] = parent;
  }
  return parents;
}

// The index of the innermost event open at `time`, or kNoIndex.
inline std::uint32_t innermost_at(const std::vector<Event>& events, const std::vector<std::uint32_t>& parents,
                                  Nanos time) {
  const auto later =
      std::partition_point(events.begin(), events.end(), [time](const Event& event) { return event.begin_ns <= time; });
  std::uint32_t index = later == events.begin() ? kNoIndex : static_cast<std::uint32_t>(later - events.begin() - 1);
  while (index != kNoIndex && events[index].end_ns <= time) index = parents[index];
  return index;
}

}  // namespace stepprof::detail
