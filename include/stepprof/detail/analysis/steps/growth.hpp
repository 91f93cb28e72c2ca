// Explains a slow step, by the scope whose self time in it most exceeds that in the steps around it.
#pragma once

#include <algorithm>
#include <stepprof/detail/analysis/model/quantiles.hpp>
#include <stepprof/detail/analysis/model/tables.hpp>
#include <stepprof/detail/base/figures.hpp>
#include <stepprof/detail/base/sort.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

struct Growth {
  String scope;  // This is empty for time outside any scope.
  Nanos self_ns = 0;
  Nanos usual_ns = 0;    // The median self time in the neighbouring steps.
  bool is_known = true;  // False if the slow step lost scopes, or all of its neighbours did.
};

inline Vector<Event> events_overlapping(const Thread& thread, Interval interval) {
  Vector<Event> events;
  for (const Event& event : thread.events) {
    if (event.begin_ns >= interval.end_ns) break;
    if (event.end_ns > interval.begin_ns) events.push_back(event);
  }
  return events;
}

// Finds the scope that grew most in the step at index `slow`. Asides do not count toward a slow step, so they and the
// scopes inside them are left out.
inline Growth what_grew(const Trace& trace, std::size_t slow) {
  constexpr std::size_t kNeighboursPerSide = 10;
  const std::size_t first = slow - std::min(slow, kNeighboursPerSide);
  const std::size_t end = std::min(trace.steps.size(), slow + kNeighboursPerSide + 1);
  Vector<std::uint32_t> steps(1, static_cast<std::uint32_t>(slow));
  for (std::size_t i = first; i < end; ++i) {
    if (i != slow && !trace.steps[i].lacks_scopes) steps.push_back(static_cast<std::uint32_t>(i));
  }
  if (trace.steps[slow].lacks_scopes || (steps.size() == 1 && end - first > 1)) return {"", 0, 0, false};

  // `self_ns` is a table with a row for each name and a column for each of `steps`. The first name is empty, and stands
  // for time outside any scope.
  Vector<std::string_view> names;
  names.push_back({});
  Vector<Nanos> self_ns(steps.size());
  Map<String, std::size_t> rows;
  Vector<std::uint32_t> row_of_site(trace.sites.size(), kNoIndex);
  const auto row_of = [&](std::uint32_t site) {
    if (row_of_site[site] != kNoIndex) return row_of_site[site];
    const auto [row, is_new] = rows.try_emplace(String(trace.sites[site].name), names.size());
    if (is_new) names.push_back(row->first);
    self_ns.resize(names.size() * steps.size());
    return row_of_site[site] = static_cast<std::uint32_t>(row->second);
  };
  // Finding the nearby events takes a pass over all earlier ones, so it is repeated only when the thread changes.
  std::uint32_t thread = kNoIndex;
  Vector<Event> nearby;
  for (std::size_t column = 0; column < steps.size(); ++column) {
    const Step& step = trace.steps[steps[column]];
    if (std::exchange(thread, step.thread) != step.thread)
      nearby = events_overlapping(trace.threads[thread], {trace.steps[first].begin_ns, trace.steps[end - 1].end_ns});
    self_ns[column] = step.end_ns - step.begin_ns - step.aside_ns;
    Nanos aside_until = -kForever;
    Vector<Event> events;
    for (const Event& event : nearby) {
      if (event.begin_ns >= step.end_ns) break;
      if (event.end_ns <= step.begin_ns || event.begin_ns < aside_until) continue;
      if (trace.sites[event.site].kind == Kind::kAside) aside_until = event.end_ns;
      events.push_back(event);
    }
    const auto in_step = [&step](Nanos from, Nanos to) {
      return Interval{step.begin_ns, step.end_ns}.overlap(from, to);
    };
    Vector<Nanos> times(events.size());
    Nanos* time = times.data();
    add_self_times(events, in_step, [&](const Event& event) {
      return Entered{in_step(event.begin_ns, event.end_ns), time++};
    });
    for (std::size_t i = 0; i < events.size(); ++i) {
      const ScopeSite& site = trace.sites[events[i].site];
      if (times[i] == 0 || site.is_step || site.kind == Kind::kAside || site.name.empty()) continue;
      const std::size_t row = row_of(events[i].site);
      self_ns[row * steps.size() + column] += times[i];
      self_ns[column] -= times[i];
    }
  }

  Growth most;
  for (std::size_t row = 0; row < names.size(); ++row) {
    const Nanos* times = &self_ns[row * steps.size()];
    Vector<Nanos> others;
    for (std::size_t column = 1; column < steps.size(); ++column) others.push_back(times[column]);
    const Nanos usual_ns = quantile(others, 0.5);
    if (row == 0 || times[0] - usual_ns > most.self_ns - most.usual_ns) most = {String(names[row]), times[0], usual_ns};
  }
  return most;
}

inline String growth_text(const Growth& growth) {
  if (!growth.is_known) return "the cause is unknown, because scopes were dropped";
  return (growth.scope.empty() ? "time outside any scope" : "scope " + in_quotes(growth.scope)) + " grew from " +
         duration_text(std::max<Nanos>(growth.usual_ns, 0)) + " to " + duration_text(growth.self_ns);
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
