#include "read/infer/steps.hpp"

#include <stepprof/detail/analysis/gpu/gpu_timeline.hpp>

#include "read/infer/gpu_placement.hpp"
#include "read/infer/phases.hpp"
#include "read/infer/step_bounds.hpp"
#include "read/infer/training_calls.hpp"
#include "read/markers.hpp"

namespace stepprof::detail::command {
namespace {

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

std::vector<Marker> infer_steps(Contents& contents, const std::string& step_event) {
  std::vector<Marker> markers = find_steps(contents, step_event);
  set_steps(contents, markers);
  add_phases(contents, markers);
  if (has_kernels(contents.trace.gpu)) place_steps_on_gpu(contents, markers);
  return markers;
}

}  // namespace stepprof::detail::command
