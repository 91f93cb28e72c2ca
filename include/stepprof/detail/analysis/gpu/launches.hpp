// Finds the step and the scope in which each GPU call was made, and so those of the work that it launched.
#pragma once

#include <algorithm>
#include <stepprof/detail/analysis/model/nesting.hpp>
#include <stepprof/detail/analysis/model/timeline.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

struct CallOrigin {
  std::uint32_t step = kNoIndex;   // An index into Trace::steps: the step that was open, on whichever thread.
  std::uint32_t scope = kNoIndex;  // An index into the calling thread's events: the innermost open scope.
  bool for_input = false;          // True if it was made in an input scope of the training thread.
  bool for_aside = false;
};

struct Launches {
  Vector<CallOrigin> origins;             // This is parallel to GpuTrace::calls.
  Vector<Vector<std::uint32_t>> parents;  // Holds parents_of() for each thread that made a call.

  CallOrigin origin_of(const GpuWork& work) const { return work.call == kNoIndex ? CallOrigin{} : origins[work.call]; }
};

inline Launches trace_launches(const Trace& trace) {
  Launches launches{{}, Vector<Vector<std::uint32_t>>(trace.threads.size())};
  launches.origins.reserve(trace.gpu.calls.size());
  Vector<bool> has_steps(trace.threads.size());
  for (const Step& step : trace.steps) has_steps[step.thread] = true;

  for (const ApiCall& call : trace.gpu.calls) {
    const Vector<Event>& events = trace.threads[call.thread].events;
    Vector<std::uint32_t>& parents = launches.parents[call.thread];
    if (parents.size() != events.size()) parents = parents_of(events);

    CallOrigin origin;
    const auto step = first_ending_after(trace.steps, call.moment_ns());
    if (step != trace.steps.end() && step->begin_ns <= call.moment_ns()) {
      origin.step = static_cast<std::uint32_t>(step - trace.steps.begin());
    }
    origin.scope = innermost_at(events, parents, call.moment_ns());
    for (std::uint32_t scope = origin.scope; has_steps[call.thread] && scope != kNoIndex; scope = parents[scope]) {
      const Kind kind = trace.sites[events[scope].site].kind;
      origin.for_input = origin.for_input || kind == Kind::kInput;
      origin.for_aside = origin.for_aside || kind == Kind::kAside;
    }
    launches.origins.push_back(origin);
  }
  return launches;
}

// Returns the user's scopes as one GPU ran them: each lasts from the first to the last work launched inside it.
inline Vector<Event> scopes_on_device(const Trace& trace, const Launches& launches, const Device& device) {
  Vector<Event> scopes;
  Vector<Vector<std::uint32_t>> positions(trace.threads.size());
  for (const GpuWork& work : device.work) {
    if (work.call == kNoIndex) continue;
    const std::uint32_t thread = trace.gpu.calls[work.call].thread;
    const Vector<Event>& events = trace.threads[thread].events;
    if (positions[thread].empty()) positions[thread] = Vector<std::uint32_t>(events.size(), kNoIndex);
    const std::size_t known = scopes.size();
    for (std::uint32_t at = launches.origins[work.call].scope; at != kNoIndex; at = launches.parents[thread][at]) {
      if (positions[thread][at] != kNoIndex) continue;
      Event scope(work.begin_ns, work.end_ns, events[at].site);
      scope.set_arguments(events[at].first_argument, events[at].argument_count);
      scopes.push_back(scope);
    }
    // The new scopes were found from the inside out, but a parent must come before its child.
    std::reverse(scopes.begin() + static_cast<std::ptrdiff_t>(known), scopes.end());
    auto position = static_cast<std::uint32_t>(scopes.size());
    for (std::uint32_t at = launches.origins[work.call].scope; at != kNoIndex; at = launches.parents[thread][at]) {
      if (positions[thread][at] == kNoIndex) positions[thread][at] = --position;
      Event& scope = scopes[positions[thread][at]];
      scope.end_ns = std::max(scope.end_ns, work.end_ns);
    }
  }
  return scopes;
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
