#include "read/infer/steps.hpp"

#include <stepprof/detail/analysis/summarize.hpp>

#include "read/infer/gpu_placement.hpp"
#include "read/infer/phases.hpp"
#include "read/infer/step_bounds.hpp"
#include "read/infer/training_calls.hpp"
#include "support/strings.hpp"

namespace stepprof::detail::command {
namespace {

Nanos length_of(const Marker& marker) { return marker.step.end_ns - marker.step.begin_ns; }

// As in the viewer, a group's longest marker is its step.
std::vector<Marker> longest_of_each_group(const std::vector<Marker>& markers) {
  std::vector<Marker> longest;
  std::unordered_map<std::int64_t, std::size_t> places;
  for (const Marker& marker : markers) {
    const auto [place, is_new] = places.try_emplace(marker.group, longest.size());
    if (is_new) longest.push_back(marker);
    if (length_of(marker) > length_of(longest[place->second])) longest[place->second] = marker;
  }
  return longest;
}

// A marker inside another is no step, and one that overlaps the one before begins where that ends.
std::vector<Marker> in_sequence(std::vector<Marker> markers) {
  std::stable_sort(markers.begin(), markers.end(), [](const Marker& a, const Marker& b) {
    if (a.step.begin_ns != b.step.begin_ns) return a.step.begin_ns < b.step.begin_ns;
    // A step of no length comes before its successor; otherwise the outer marker is first.
    return std::make_pair(length_of(a) == 0, length_of(a)) > std::make_pair(length_of(b) == 0, length_of(b));
  });
  std::vector<Marker> sequence;
  for (Marker marker : markers) {
    const Nanos free_from = sequence.empty() ? -kForever : sequence.back().step.end_ns;
    if (marker.step.begin_ns < free_from && marker.step.end_ns <= free_from) continue;
    marker.step.begin_ns = std::max(marker.step.begin_ns, free_from);
    marker.step.block_begin_ns = std::max(marker.step.block_begin_ns, free_from);
    sequence.push_back(marker);
  }
  return sequence;
}

std::vector<Marker> chosen_markers(const Contents& contents) {
  if (!contents.grouped.empty()) return in_sequence(longest_of_each_group(contents.grouped));
  if (!contents.on_device.empty()) return in_sequence(longest_of_each_group(contents.on_device));
  return in_sequence(contents.roots.empty() ? contents.numbered : contents.roots);
}

void add_counts(const std::vector<Curve>& counts, Trace& trace) {
  for (const Curve& curve : counts) {
    Count count{curve.name, std::vector<double>(trace.steps.size())};
    for (const Curve::Point& point : curve.points) {
      const auto step = first_ending_after(trace.steps, point.at_ns);
      if (step == trace.steps.end() || step->begin_ns > point.at_ns) continue;
      count.per_step[static_cast<std::size_t>(step - trace.steps.begin())] += point.value;
    }
    trace.counts.push_back(std::move(count));
  }
}

// A framework calls each step through several layers, which have no time of their own in it.
void drop_wrappers(std::vector<TimeRow>& scopes) {
  const auto is_wrapper = [](const TimeRow& row) { return row.self_ns == 0 && row.calls == 0; };
  scopes.erase(std::remove_if(scopes.begin(), scopes.end(), is_wrapper), scopes.end());
}

std::vector<Marker> find_steps(Contents& contents, const std::string& step_event) {
  std::vector<Marker> markers = chosen_markers(contents);
  if (!markers.empty()) {
    if (contents.is_own || contents.is_repaired) return markers;
    return whole_steps(contents, std::move(markers), Marking::kMarked);
  }
  TrainingCalls found = find_training_calls(contents, step_event);
  contents.step_event = found.calls.empty() ? "" : found.event;
  contents.trace.step_is_made_up = false;
  return whole_steps(contents, std::move(found.calls), Marking::kInferred);
}

}  // namespace

bool has_markers(const Contents& contents) {
  return !(contents.grouped.empty() && contents.on_device.empty() && contents.roots.empty() &&
           contents.numbered.empty());
}

void forget_markers(Contents& contents) {
  contents.grouped = contents.roots = contents.numbered = contents.on_device = {};
  contents.tiles.reset();
  contents.is_repaired = false;
}

Capture make_capture(Contents contents, const std::string& step_event) {
  if (contents.trace.threads.empty()) contents.trace.threads.push_back({"host", 0, {}});
  const std::vector<Marker> markers = find_steps(contents, step_event);
  for (const Marker& marker : markers) contents.trace.steps.push_back(marker.step);
  if (markers.empty()) make_up_step(contents.trace);
  add_counts(contents.counts, contents.trace);
  add_phases(contents, markers);
  if (has_kernels(contents.trace.gpu)) place_steps_on_gpu(contents, markers, longest_of_each_group(contents.on_device));

  Capture capture;
  capture.is_own = contents.is_own;
  capture.step_event = contents.step_event;
  for (const Marker& marker : markers) {
    capture.groups.push_back(marker.group);
    capture.aside_names.push_back(marker.aside_name);
  }
  const bool has_wrappers = contents.is_from_framework();
  capture.trace = std::move(contents.trace);
  capture.analysis = analyze(capture.trace);
  capture.summary = summarize(capture.trace, capture.analysis);
  if (has_wrappers) drop_wrappers(capture.summary.scopes);
  return capture;
}

}  // namespace stepprof::detail::command
