#include "read/xplane/viewer.hpp"

#include <stepprof/detail/analysis/gpu/gpu_timeline.hpp>
#include <stepprof/detail/analysis/steps/remedies.hpp>
#include <unordered_set>

#include "read/markers.hpp"
#include "read/vocabulary.hpp"
#include "read/xplane/planes.hpp"
#include "support/strings.hpp"

namespace stepprof::detail::command {
namespace {

bool counts_as_compute(std::string_view name) {
  return !is_marker_name(name) && !is_input_name(name) &&
         !starts_with_any(name, {"EagerExecute", "EagerLocalExecute", "EagerKernelExecute", "FunctionRun"});
}

// Returns true if any event that counts toward a step carries the group id of one of the markers.
bool fills_a_group(const XPlane& plane, const std::vector<Marker>& markers) {
  std::unordered_set<std::int64_t> groups;
  for (const Marker& marker : markers) groups.insert(marker.group);
  const MarkerReader keys(plane);
  const StatKey correlation(plane, xplane::kCorrelationId);
  for (const XLine& line : plane.lines()) {
    for (const XEvent& event : line.events()) {
      const auto group = keys.group_id.integer(event.stats());
      if (!group || groups.count(*group) == 0 || keys.step_name.in(event.stats()) != nullptr) continue;
      if (is_gpu_plane(plane) ? correlation.in(event.stats()) != nullptr
                              : counts_as_compute(metadata_of(plane, event).name())) {
        return true;
      }
    }
  }
  return false;
}

// Returns true if XProf's own grouping would find work under a marker. It takes what nests in the marker on its thread,
// and what is handed from there to other threads. Hand-overs are not followed here: a thread that receives any is given
// the benefit of the doubt.
bool roots_reach_work(const XPlane& plane, const FileClock& clock, const Contents& contents, bool on_gpu) {
  std::unordered_map<std::int64_t, std::vector<Interval>> roots;
  const auto add = [&](const std::vector<Marker>& markers) {
    for (const Marker& root : markers) {
      roots[contents.line_of_thread[root.step.thread]].push_back({root.step.begin_ns, root.step.end_ns});
    }
  };
  add(contents.roots);
  if (on_gpu) add(contents.graph_calls);
  const StatKey consumer(plane, "_c");
  const StatKey is_root(plane, xplane::kIsRoot);
  const StatKey correlation(plane, xplane::kCorrelationId);
  for (const XLine& line : plane.lines()) {
    std::vector<Interval>& spans = roots[line.id()];
    std::sort(spans.begin(), spans.end(), [](Interval a, Interval b) { return a.end_ns < b.end_ns; });
    const bool receives = std::any_of(line.events().begin(), line.events().end(), [&consumer](const XEvent& event) {
      return consumer.in(event.stats()) != nullptr;
    });
    for (const XEvent& event : line.events()) {
      const bool is_work =
          on_gpu ? correlation.in(event.stats()) != nullptr
                 : is_root.in(event.stats()) == nullptr && counts_as_compute(metadata_of(plane, event).name());
      const auto span = clock.span(line, event);
      if (!is_work || !span) continue;
      const auto root = first_ending_after(spans, span->begin_ns);
      if (receives || (root != spans.end() && root->begin_ns <= span->begin_ns)) return true;
    }
  }
  return false;
}

bool has_events_on(const XPlane& plane, std::string_view line_name) {
  return std::any_of(plane.lines().begin(), plane.lines().end(),
                     [line_name](const XLine& line) { return line.name() == line_name && !line.events().empty(); });
}

// Returns true if the plane has an op that makes XProf group nothing at all.
bool has_loop_op(const XPlane& plane) {
  return std::any_of(plane.event_metadata().begin(), plane.event_metadata().end(), [](const auto& entry) {
    const std::string& name = entry.second.name();
    return name == "WhileOp-EvalCond" || name == "WhileOp-StartBody" || name == "ForOp" || name == "ParallelForOp" ||
           name == "ForeverOp";
  });
}

// Returns true if a graph other than tf.data's has a second iteration. XProf then groups by iterations and not by
// markers.
bool has_loop_iterations(const XPlane& plane) {
  const StatKey graph_run(plane, "id");
  const StatKey iteration(plane, "iter_num");
  if (!iteration.id()) return false;
  std::unordered_set<std::int64_t> looping;
  std::unordered_set<std::int64_t> of_data;
  for (const XLine& line : plane.lines()) {
    for (const XEvent& event : line.events()) {
      const auto id = graph_run.integer(event.stats());
      if (!id) continue;
      const std::string& name = metadata_of(plane, event).name();
      if (starts_with(name, "InstantiatedCapturedFunction::Run")) of_data.insert(*id);
      if (name == "ExecutorState::Process" && iteration.integer(event.stats()).value_or(0) != 0) looping.insert(*id);
    }
  }
  return std::any_of(looping.begin(), looping.end(), [&of_data](std::int64_t id) { return of_data.count(id) == 0; });
}

}  // namespace

std::string record_again(const Contents& contents) {
  return "Record again: " + std::string(how_to_mark_steps(contents.trace.producer)) + '.';
}

bool has_brackets(const fs::path& folder) {
  return std::any_of(folder.begin(), folder.end(), [](const fs::path& part) {
    const std::size_t open = part.native().find('[');
    return open != std::string::npos && part.native().find(']', open) != std::string::npos;
  });
}

bool has_tpu_work(const XSpace& space) {
  return std::any_of(space.planes().begin(), space.planes().end(),
                     [](const XPlane& plane) { return is_tpu_plane(plane) && has_events(plane); });
}

bool is_grouped(const XSpace& space, const Contents& contents) {
  const auto declares_groups = [](const XPlane& plane) {
    return !starts_with_any(plane.name(), {"/host:", "/device:"}) || StatKey(plane, xplane::kGroupId).id();
  };
  return !contents.grouped.empty() || !contents.on_device.empty() ||
         std::all_of(space.planes().begin(), space.planes().end(), declares_groups);
}

ViewerSees what_viewer_sees(const XSpace& space, const Contents& contents) {
  const auto any_plane = [&space](auto test) {
    return std::any_of(space.planes().begin(), space.planes().end(), test);
  };
  if (any_plane(is_tpu_plane)) {
    if (!has_tpu_work(space)) return ViewerSees::kTpuWithoutWork;
    const auto has_steps = [](const XPlane& plane) {
      return is_tpu_plane(plane) && has_events_on(plane, xplane::kStepsLine) && has_events_on(plane, "XLA Ops");
    };
    return any_plane(has_steps) ? ViewerSees::kSteps : ViewerSees::kTpuWithoutSteps;
  }
  const bool on_gpu = any_plane(is_gpu_plane);
  const auto roots_work = [&](const XPlane& plane) {
    return is_host_plane(plane) && roots_reach_work(plane, FileClock(space), contents, on_gpu);
  };
  if (!has_markers(contents)) {
    const bool groups_kernels = has_kernels(contents.trace.gpu) && !contents.graph_calls.empty() &&
                                !is_grouped(space, contents) && !any_plane(has_loop_op);
    return groups_kernels && any_plane(roots_work) ? ViewerSees::kSteps : ViewerSees::kNoMarker;
  }
  if (on_gpu && !has_kernels(contents.trace.gpu)) return ViewerSees::kGpuWithoutWork;

  bool has_work = false;
  if (is_grouped(space, contents)) {
    if (contents.grouped.empty() && contents.on_device.empty()) return ViewerSees::kUnusedMarkers;
    has_work = any_plane([&](const XPlane& plane) {
      return on_gpu ? is_gpu_plane(plane) && fills_a_group(plane, contents.on_device)
                    : is_host_plane(plane) && fills_a_group(plane, contents.grouped);
    });
  } else {
    if (contents.roots.empty()) return ViewerSees::kUnusedMarkers;
    if (any_plane(has_loop_op) || (!on_gpu && any_plane(has_loop_iterations))) return ViewerSees::kGraphLoop;
    has_work = any_plane(roots_work);
  }
  if (has_work) return ViewerSees::kSteps;
  return on_gpu ? ViewerSees::kUnlinkedKernels : ViewerSees::kMarkersWithoutCompute;
}

}  // namespace stepprof::detail::command
