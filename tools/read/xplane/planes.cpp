#include "read/xplane/planes.hpp"

#include <stepprof/detail/base/parsing.hpp>

#include "read/vocabulary.hpp"
#include "support/strings.hpp"

namespace stepprof::detail::command {

bool is_marker_name(std::string_view name) {
  return starts_with_any(name, {"train", "test", "TraceContext"}) && !contains(name, "/");
}

MarkerReader::MarkerReader(const XPlane& plane)
    : group_id(plane, xplane::kGroupId),
      step_name(plane, xplane::kStepName),
      step_number(plane, xplane::kStepNumber),
      index_(plane, xplane::kIndexStat),
      lead_in_(plane, xplane::kLeadInStat),
      aside_before_(plane, xplane::kAsideBeforeStat),
      aside_name_(plane, kAsideNameStat),
      graph_type_(plane, "graph_type"),
      plane_(plane) {
  const Step any;
  xplane::for_each_step_fact(any, [&](std::string_view name, auto) { step_facts_.emplace_back(plane, name); });
}

Marker MarkerReader::read(const XEvent& event, Interval span, std::size_t position) const {
  const Stats& stats = event.stats();
  Marker marker = marker_at(span, 0, position);
  marker.group = group_id.integer(stats).value_or(marker.group);
  Step& step = marker.step;
  // TensorFlow names a step "train 12".
  const std::string_view name = step_name.text(stats);
  const auto named = parse_whole_number(name.substr(name.rfind(' ') + 1));
  step.label = step_number.integer(stats).value_or(named.value_or(marker.group));
  step.index = index_.integer(stats).value_or(step.index);
  step.block_begin_ns =
      span.begin_ns + std::clamp<Nanos>(lead_in_.integer(stats).value_or(0), 0, span.end_ns - span.begin_ns);
  step.aside_before_ns = std::max<Nanos>(aside_before_.integer(stats).value_or(0), 0);
  auto fact = step_facts_.begin();
  xplane::for_each_step_fact(step, [&](std::string_view, auto& field) {
    field = static_cast<std::remove_reference_t<decltype(field)>>((fact++)->integer(stats).value_or(0));
  });
  marker.aside_name = aside_name_.text(stats);
  marker.is_evaluation =
      means_evaluation(metadata_of(plane_, event).name()) || means_evaluation(graph_type_.text(stats));
  return marker;
}

}  // namespace stepprof::detail::command
