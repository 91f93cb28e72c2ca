// How a thread's events nest: their order, their parents and their self time.
#pragma once

#include <algorithm>
#include <stepprof/detail/analysis/model/trace.hpp>
#include <stepprof/detail/base/sort.hpp>
#include <utility>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// Orders events by their begin, with a parent before a child that begins at the same time.
inline bool comes_before(const Event& a, const Event& b) noexcept {
  return a.begin_ns != b.begin_ns ? a.begin_ns < b.begin_ns : a.end_ns > b.end_ns;
}

// Sorts events by comes_before(). Scopes are recorded as they end, so children precede their parents, and one backward
// pass puts them in order in place. Only events that overlap without nesting need a real sort.
__attribute__((noinline, flatten)) inline void put_parents_first(Vector<Event>& events) {
  if (events.empty()) return;
  Vector<Event> enclosing;
  Nanos enclosing_begin_ns = -kForever;
  Event* const first = events.data();
  Event* out = first + events.size();
  Nanos placed_begin_ns = kForever;
  bool is_sorted = true;
  const auto place = [&](const Event& event) {
    if (STEPPROF_DETAIL_UNLIKELY(event.begin_ns >= placed_begin_ns)) is_sorted &= !comes_before(*out, event);
    placed_begin_ns = event.begin_ns;
    *--out = event;
  };
  for (const Event* in = out - 1;; --in) {
    while (enclosing_begin_ns > in->begin_ns) {
      place(enclosing.back());
      enclosing.pop_back();
      enclosing_begin_ns = enclosing.empty() ? -kForever : enclosing.back().begin_ns;
    }
    if (in == first) break;
    const bool has_children = in[-1].begin_ns >= in->begin_ns;
    if (has_children) {
      enclosing.push_back(*in);
      enclosing_begin_ns = in->begin_ns;
    } else {
      place(*in);
    }
  }
  for (place(*first); !enclosing.empty(); enclosing.pop_back()) place(enclosing.back());
  if (!is_sorted) sort_stably(events, comes_before);
}

// Holds an event's measured time, and points to the sum that its self time is added to.
struct Entered {
  Nanos time;
  Nanos* self_sum;
};

// Computes self times: the time during which an event is the innermost open one. It calls enter(event) for each event
// in order, which returns an Entered. measure(from_ns, to_ns) says how much of an interval counts.
template <class Measure, class Enter>
void add_self_times(const Vector<Event>& events, Measure&& measure, Enter&& enter) {
  struct Parent {
    Nanos end_ns;
    Nanos* sum;
  };
  Nanos outside_any = 0;
  Parent innermost{kForever, &outside_any};
  Vector<Parent> outer;
  const auto step_out = [&] {
    innermost = outer.back();
    outer.pop_back();
  };
  for (const Event *event = events.data(), *const end = event + events.size(); event != end; ++event) {
    const Nanos begin_ns = event->begin_ns;
    const Nanos end_ns = event->end_ns;
    while (STEPPROF_DETAIL_UNLIKELY(innermost.end_ns <= begin_ns) && !outer.empty()) step_out();
    const Entered entered = enter(*event);
    *entered.self_sum += entered.time;
    // The event's time is subtracted from its parent's. Any part that outlasts the parent comes from its ancestors.
    Nanos rest = entered.time;
    for (Nanos from = begin_ns; STEPPROF_DETAIL_UNLIKELY(innermost.end_ns < end_ns); step_out()) {
      const Nanos shared = measure(std::exchange(from, innermost.end_ns), innermost.end_ns);
      *innermost.sum -= shared;
      rest -= shared;
    }
    *innermost.sum -= rest;
    if (event + 1 != end && event[1].begin_ns < end_ns)
      outer.emplace_back() = std::exchange(innermost, {end_ns, entered.self_sum});
  }
}

// Returns the index of each event's parent, or kNoIndex for an event that has none.
inline Vector<std::uint32_t> parents_of(const Vector<Event>& events) {
  Vector<std::uint32_t> parents(events.size(), kNoIndex);
  std::uint32_t parent = kNoIndex;
  for (std::uint32_t i = 1; i < events.size(); ++i) {
    if (events[i].begin_ns < events[i - 1].end_ns) {
      parent = i - 1;
    } else {
      while (parent != kNoIndex && events[parent].end_ns <= events[i].begin_ns) parent = parents[parent];
    }
    parents[i] = parent;
  }
  return parents;
}

// Returns the index of the innermost event that is open at `time`, or kNoIndex.
inline std::uint32_t innermost_at(const Vector<Event>& events, const Vector<std::uint32_t>& parents, Nanos time) {
  const auto later =
      std::partition_point(events.begin(), events.end(), [time](const Event& event) { return event.begin_ns <= time; });
  std::uint32_t index = later == events.begin() ? kNoIndex : static_cast<std::uint32_t>(later - events.begin() - 1);
  while (index != kNoIndex && events[index].end_ns <= time) index = parents[index];
  return index;
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
