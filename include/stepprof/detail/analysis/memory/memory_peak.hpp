// Finds a pool's peak and the scope of each allocation, and reduces the events to as many as a viewer can show.
#pragma once

#include <stepprof/detail/analysis/model/trace.hpp>
#include <stepprof/detail/base/sort.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// Returns the index of the first event that reaches the highest level. `events` must not be empty.
inline std::size_t peak_of(const Vector<MemoryEvent>& events) noexcept {
  std::size_t peak = 0;
  for (std::size_t i = 1; i < events.size(); ++i) peak = events[i].total > events[peak].total ? i : peak;
  return peak;
}

// Returns a flag for each event. It is set for the peak, and for the `most` largest allocations that are live at it.
inline Vector<bool> mark_live_allocations(const Vector<MemoryEvent>& events, std::size_t peak, std::size_t most) {
  Vector<std::uint32_t> by_address;
  by_address.reserve(peak + 1);
  for (std::uint32_t i = 0; i <= peak; ++i) by_address.push_back(i);
  sort_stably(by_address, [&](std::uint32_t a, std::uint32_t b) { return events[a].address < events[b].address; });
  Vector<std::uint32_t> live;
  for (std::size_t i = 0; i < by_address.size(); ++i) {
    const MemoryEvent& event = events[by_address[i]];
    const bool is_last = i + 1 == by_address.size() || events[by_address[i + 1]].address != event.address;
    if (is_last && event.address != 0 && !event.is_free) live.push_back(by_address[i]);
  }
  sort_stably(live, [&](std::uint32_t a, std::uint32_t b) { return events[a].bytes > events[b].bytes; });
  Vector<bool> is_live(events.size());
  for (std::size_t i = 0; i < std::min(live.size(), most); ++i) is_live[live[i]] = true;
  is_live[peak] = true;
  return is_live;
}

// Reduces a long list of events. It keeps the allocations that make up the peak, and the highest and lowest level in
// each of a fixed number of buckets.
inline void thin_out_events(Vector<MemoryEvent>& events) {
  constexpr std::size_t kMostEvents = 10000;
  constexpr std::size_t kBuckets = 1000;
  if (events.size() <= kMostEvents) return;
  const Vector<bool> is_live = mark_live_allocations(events, peak_of(events), kMostEvents - 2 * kBuckets);
  Vector<MemoryEvent> kept;
  for (std::size_t bucket = 0; bucket < kBuckets; ++bucket) {
    const std::size_t first = events.size() * bucket / kBuckets;
    const std::size_t end = events.size() * (bucket + 1) / kBuckets;
    std::size_t highest = first;
    std::size_t lowest = first;
    for (std::size_t i = first; i < end; ++i) {
      if (events[i].total > events[highest].total) highest = i;
      if (events[i].total < events[lowest].total) lowest = i;
    }
    for (std::size_t i = first; i < end; ++i) {
      if (is_live[i]) kept.push_back(events[i]);
      if (!is_live[i] && (i == highest || i == lowest)) kept.push_back({events[i].at_ns, events[i].total});
    }
  }
  events.swap(kept);
}

// Gives each event the innermost scope that was open on its thread.
inline void find_scopes(const Trace& trace, Vector<MemoryEvent>& events) {
  Vector<std::size_t> next(trace.threads.size());
  Vector<Vector<std::uint32_t>> open(trace.threads.size());
  for (MemoryEvent& event : events) {
    if (event.thread >= trace.threads.size()) continue;
    const Vector<Event>& scopes = trace.threads[event.thread].events;
    Vector<std::uint32_t>& stack = open[event.thread];
    for (std::size_t& i = next[event.thread]; i < scopes.size() && scopes[i].begin_ns <= event.at_ns; ++i) {
      if (scopes[i].end_ns >= event.at_ns && !trace.sites[scopes[i].site].is_step)
        stack.push_back(static_cast<std::uint32_t>(i));
    }
    while (!stack.empty() && scopes[stack.back()].end_ns < event.at_ns) stack.pop_back();
    if (!stack.empty()) event.site = scopes[stack.back()].site;
  }
}

// Fills in the figures of the pool's peak. The pool must have at least one event, and they may be in any order.
inline void find_peak(const Trace& trace, MemoryPool& pool) {
  sort_stably(pool.events, [](const MemoryEvent& a, const MemoryEvent& b) { return a.at_ns < b.at_ns; });
  thin_out_events(pool.events);
  find_scopes(trace, pool.events);
  const MemoryEvent& peak = pool.events[peak_of(pool.events)];
  PoolFigures& figures = pool.figures;
  figures.peak_bytes = peak.total;
  figures.job_peak_bytes = std::max(figures.job_peak_bytes, peak.total);
  if (peak.site < trace.sites.size()) figures.peak_scope = trace.sites[peak.site].name;
  for (const Step& step : trace.steps) {
    if (peak.thread != ~0U && step.begin_ns <= peak.at_ns && peak.at_ns <= step.end_ns) figures.peak_step = step.label;
  }
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
