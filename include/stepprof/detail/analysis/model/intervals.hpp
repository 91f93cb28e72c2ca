// Merges intervals of time, and measures how they overlap.
//
// A "span" is any type with `begin_ns` and `end_ns`, such as a Step or a Tile. It includes its begin and not its end.
#pragma once

#include <algorithm>
#include <limits>
#include <stepprof/detail/base/sort.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

inline constexpr Nanos kForever = std::numeric_limits<Nanos>::max();

// The default interval is all of time.
struct Interval {
  Nanos begin_ns = -kForever;
  Nanos end_ns = kForever;

  Nanos duration_ns() const noexcept { return end_ns - begin_ns; }
  bool holds(Nanos time) const noexcept { return time >= begin_ns && time < end_ns; }

  // Returns the part of [from, to) that lies in this interval. The two must overlap.
  Interval clip(Nanos from, Nanos to) const noexcept { return {std::max(from, begin_ns), std::min(to, end_ns)}; }

  // Returns how much of [from, to) lies in this interval.
  Nanos overlap(Nanos from, Nanos to) const noexcept {
    return from < end_ns && to > begin_ns ? clip(from, to).duration_ns() : 0;
  }
};

using Intervals = Vector<Interval>;

template <class Span>
void sort_by_begin(Vector<Span>& spans) {
  sort_stably(spans, [](const Span& a, const Span& b) { return a.begin_ns < b.begin_ns; });
}

// Says what happens to two spans when one begins exactly where the other ends.
enum class Touching : std::uint8_t { kJoin, kKeepApart };

// Sorts the spans, and replaces each group that overlaps or begins together by its first span, lengthened to cover all.
template <class Span>
void join_overlapping(Vector<Span>& spans, Touching touching) {
  sort_by_begin(spans);
  const auto continues = [touching](const Span& last, const Span& next) {
    return next.begin_ns < last.end_ns || next.begin_ns == last.begin_ns ||
           (next.begin_ns == last.end_ns && touching == Touching::kJoin);
  };
  std::size_t kept = 0;
  for (const Span& span : spans) {
    if (kept > 0 && continues(spans[kept - 1], span)) {
      spans[kept - 1].end_ns = std::max(spans[kept - 1].end_ns, span.end_ns);
    } else {
      spans[kept++] = span;
    }
  }
  spans.resize(kept);
}

// Returns the time that any of `parts` covers, as sorted intervals that are not empty and do not touch.
inline Intervals united(Intervals parts) {
  const auto is_empty = [](Interval part) { return part.end_ns <= part.begin_ns; };
  parts.erase(std::remove_if(parts.begin(), parts.end(), is_empty), parts.end());
  join_overlapping(parts, Touching::kJoin);
  return parts;
}

// In all the functions below, `spans` must be sorted and must not overlap each other.

// Returns an iterator to the first span that ends after `time`.
template <class Spans>
auto first_ending_after(const Spans& spans, Nanos time) {
  return std::partition_point(spans.begin(), spans.end(), [time](const auto& span) { return span.end_ns <= time; });
}

// Calls visit(span, part) for each span that overlaps `window`, where `part` is the Interval that they share.
template <class Spans, class Visit>
void for_each_within(const Spans& spans, Interval window, Visit visit) {
  auto span = first_ending_after(spans, window.begin_ns);
  for (; span != spans.end() && span->begin_ns < window.end_ns; ++span)
    visit(*span, window.clip(span->begin_ns, span->end_ns));
}

// Returns how much of `window` is covered by the spans for which is_wanted(span) is true.
template <class Spans, class IsWanted>
Nanos time_within(const Spans& spans, Interval window, IsWanted is_wanted) {
  Nanos total = 0;
  for_each_within(spans, window, [&](const auto& span, Interval part) {
    if (is_wanted(span)) total += part.duration_ns();
  });
  return total;
}

template <class Spans>
Nanos time_within(const Spans& spans, Interval window) {
  return time_within(spans, window, [](const auto& /*span*/) { return true; });
}

// Returns the parts of `spans` that lie in none of `holes`, which must be sorted and must not overlap either.
inline Intervals without(const Intervals& spans, const Intervals& holes) {
  Intervals left;
  for (const Interval span : spans) {
    Nanos from = span.begin_ns;
    for_each_within(holes, span, [&](Interval /*whole*/, Interval hole) {
      if (hole.begin_ns > from) left.push_back({from, hole.begin_ns});
      from = hole.end_ns;
    });
    if (span.end_ns > from) left.push_back({from, span.end_ns});
  }
  return left;
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
