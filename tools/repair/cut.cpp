// Cuts a grouped file down to some of its steps.
#include <unordered_set>

#include "repair/edits.hpp"

namespace stepprof::detail::command {
namespace {

Interval stretch_of(const Timeline& timeline, std::size_t first, std::size_t end) {
  Interval stretch{kForever, -kForever};
  for (const StepFigures& step : timeline.steps) {
    if (step.step < first || step.step >= end) continue;
    stretch = {std::min(stretch.begin_ns, step.begin_ns), step.end_ns};
  }
  return stretch;
}

bool touches(Interval window, Interval span) {
  return window.holds(span.begin_ns) || (span.begin_ns < window.begin_ns && span.end_ns > window.begin_ns);
}

template <class Keep>
void keep_events(XLine& line, Keep keep) {
  int kept = 0;
  for (int i = 0; i < line.events_size(); ++i) {
    if (keep(line.events(i))) line.mutable_events()->SwapElements(kept++, i);
  }
  line.mutable_events()->DeleteSubrange(kept, line.events_size() - kept);
}

}  // namespace

void cut_to_steps(XSpace& space, const Capture& capture, const FileClock& clock, std::size_t first, std::size_t end) {
  const Interval on_host = stretch_of(capture.analysis.host, first, end);
  const Interval on_gpu = stretch_of(capture.analysis.gpu, first, end);
  const Interval both{std::min(on_host.begin_ns, on_gpu.begin_ns), std::max(on_host.end_ns, on_gpu.end_ns)};
  const std::unordered_set<std::int64_t> groups(capture.groups.begin() + static_cast<std::ptrdiff_t>(first),
                                                capture.groups.begin() + static_cast<std::ptrdiff_t>(end));
  for (XPlane& plane : *space.mutable_planes()) {
    const StatKey group_id(plane, xplane::kGroupId);
    const StatKey step_name(plane, xplane::kStepName);
    for (XLine& line : *plane.mutable_lines()) {
      // The host runs ahead of the GPU, so the lines that describe steps each keep to their own clock.
      const bool is_per_step = line.name() == xplane::kStepsLine || line.name() == xplane::kBreakdownLine ||
                               line.name() == xplane::kCountersLine;
      const Interval window = !is_per_step ? both : (is_gpu_plane(plane) ? on_gpu : on_host);
      keep_events(line, [&](const XEvent& event) {
        const auto group = group_id.integer(event.stats());
        if (group && groups.count(*group) != 0) return true;
        if (group && (is_per_step || step_name.in(event.stats()) != nullptr)) return false;
        const auto span = clock.span(line, event);
        return span && touches(window, *span);
      });
    }
  }
}

}  // namespace stepprof::detail::command
