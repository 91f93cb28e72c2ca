// Builds the host's Timeline from the scopes of each step's thread. Where scopes overlap, an aside takes precedence
// over input, and input over a wait. All other time is compute, unless a framework recorded no op for it.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <stepprof/detail/analysis/model/timeline.hpp>
#include <stepprof/detail/analysis/model/trace.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// Makes one pass over a thread's phases: the intervals in which it is in input, a wait or an aside.
class PhaseWalk {
 public:
  // If `has_phases` is false, the walk skips all events.
  explicit PhaseWalk(bool has_phases) noexcept : next_(has_phases ? 0 : ~std::size_t{0}) {}

  // Calls visit(from_ns, to_ns, activity) for each phase within the step, in order. Steps must be passed in order.
  template <class Visit>
  void through(const Trace& trace, const Step& step, Visit&& visit) {
    const Vector<Event>& events = trace.threads[step.thread].events;
    const auto advance_to = [&](Nanos time) {
      now_ = std::max(now_, step.begin_ns);
      for (const Kind kind : {Kind::kAside, Kind::kInput, Kind::kWait}) {
        const Nanos until = std::min(open_until_[index_of(kind)], time);
        if (until <= now_) continue;
        visit(now_, until, activity_of(kind));
        now_ = until;
      }
      now_ = std::max(now_, time);
    };
    for (; next_ < events.size() && events[next_].begin_ns < step.end_ns; ++next_) {
      const Event& event = events[next_];
      const Kind kind = trace.sites[event.site].kind;
      if (kind == Kind::kCompute) continue;
      advance_to(event.begin_ns);
      open_until_[index_of(kind)] = std::max(open_until_[index_of(kind)], event.end_ns);
    }
    advance_to(step.end_ns);
  }

 private:
  std::size_t next_;
  Nanos now_ = -kForever;
  Nanos open_until_[kKindCount] = {-kForever, -kForever, -kForever, -kForever};
};

// Steps may alternate between a pool's threads, so each thread has a walk of its own.
inline Vector<PhaseWalk> phase_walks(const Trace& trace) {
  const bool has_phases =
      trace.has_site_of(Kind::kInput) || trace.has_site_of(Kind::kWait) || trace.has_site_of(Kind::kAside);
  return Vector<PhaseWalk>(trace.threads.size(), PhaseWalk(has_phases));
}

inline void set_totals(Step& step, const ByActivity<Nanos>& spent) noexcept {
  step.input_ns = spent[Activity::kInput];
  step.wait_ns = spent[Activity::kWait];
  step.aside_ns = spent[Activity::kAside];
}

// Computes each step's input, wait and aside time from its scopes. This is for steps that have no record of their own.
inline void take_totals_from_scopes(Trace& trace) {
  Vector<PhaseWalk> walks = phase_walks(trace);
  for (Step& step : trace.steps) {
    ByActivity<Nanos> spent;
    walks[step.thread].through(trace, step,
                               [&spent](Nanos from, Nanos to, Activity activity) { spent[activity] += to - from; });
    set_totals(step, spent);
  }
}

// True if the tiles agree with the totals in the step's own record, apart from rounding.
inline bool matches_totals(const StepFigures& tiled, const Step& step) noexcept {
  const auto rounding = static_cast<Nanos>(tiled.end_tile - tiled.first_tile) + 2;
  return std::abs(tiled.spent[Activity::kInput] - step.input_ns) <= rounding &&
         std::abs(tiled.spent[Activity::kWait] - step.wait_ns) <= rounding &&
         std::abs(tiled.spent[Activity::kAside] - step.aside_ns) <= rounding;
}

// Returns a timeline with one step for each of the trace's, tiled by its scopes. A step's recorded totals take
// precedence: if scopes were dropped, or are too many to draw, the totals are laid end to end as its tiles.
inline Timeline host_timeline(const Trace& trace) {
  Timeline timeline;
  timeline.steps.reserve(trace.steps.size());
  Vector<PhaseWalk> walks = phase_walks(trace);
  const auto extend_with_compute = [&](Nanos until_ns) {
    for_each_within(trace.unrecorded, {timeline.steps.back().end_ns, until_ns}, [&](Interval /*whole*/, Interval part) {
      timeline.extend(part.begin_ns, Activity::kHostCompute);
      timeline.extend(part.end_ns, Activity::kUnrecorded);
    });
    timeline.extend(until_ns, Activity::kHostCompute);
  };
  for (std::size_t i = 0; i < trace.steps.size(); ++i) {
    const Step& step = trace.steps[i];
    timeline.begin_step(i, step.begin_ns);
    walks[step.thread].through(trace, step, [&](Nanos from, Nanos to, Activity activity) {
      const bool has_too_many_tiles = timeline.tiles.size() > 65536 + 8 * timeline.steps.size();
      if (has_too_many_tiles) return;
      extend_with_compute(from);
      timeline.extend(to, activity);
    });
    extend_with_compute(step.end_ns);
    if (matches_totals(timeline.steps.back(), step)) continue;
    timeline.remove_latest_step();
    timeline.begin_step(i, step.begin_ns);
    timeline.extend(std::min(step.begin_ns + step.input_ns, step.end_ns), Activity::kInput);
    const Nanos compute_end_ns = step.end_ns - step.aside_ns - step.wait_ns;
    timeline.extend(compute_end_ns - time_within(trace.unrecorded, {step.begin_ns, step.end_ns}),
                    Activity::kHostCompute);
    timeline.extend(compute_end_ns, Activity::kUnrecorded);
    timeline.extend(step.end_ns - step.aside_ns, Activity::kWait);
    timeline.extend(step.end_ns, Activity::kAside);
  }
  return timeline;
}

// Gives a capture in which no step finished one step that covers all of it. The step goes on the thread that has a step
// marker, or else on the thread with the most events.
inline void make_up_step(Trace& trace) {
  if (trace.threads.empty()) trace.threads.push_back({"main", 0, {}});
  const bool has_marker =
      std::any_of(trace.sites.begin(), trace.sites.end(), [](const ScopeSite& site) { return site.is_step; });
  const auto is_marker = [&trace](const Event& event) { return trace.sites[event.site].is_step; };
  const auto priority = [&](const Thread& thread) {
    return std::make_pair(has_marker && std::any_of(thread.events.begin(), thread.events.end(), is_marker),
                          thread.events.size());
  };
  const auto thread =
      std::max_element(trace.threads.begin(), trace.threads.end(),
                       [&priority](const Thread& a, const Thread& b) { return priority(a) < priority(b); });
  trace.steps.push_back({});
  Step& step = trace.steps.back();
  step.begin_ns = step.block_begin_ns = trace.begin_ns;
  step.end_ns = trace.end_ns;
  step.thread = static_cast<std::uint32_t>(thread - trace.threads.begin());
  take_totals_from_scopes(trace);
  for (Count& count : trace.counts) count.per_step.resize(1);
  trace.step_is_made_up = true;
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
