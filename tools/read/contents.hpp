// What a file of any producer holds, in the SDK's terms, before anything is decided about its steps.
#pragma once

#include <map>
#include <stepprof/detail/analysis/model/timeline.hpp>
#include <stepprof/detail/analysis/model/trace.hpp>
#include <string>
#include <unordered_map>
#include <vector>

namespace stepprof::detail::command {

struct Marker {
  Step step;
  std::int64_t group = 0;
  bool is_evaluation = false;
  std::string aside_name;  // What Step::aside_before_ns went to.
};

// `position` is its number and its group.
Marker marker_at(Interval span, std::uint32_t thread, std::size_t position);

// What another producer's event is, as far as that bears on the steps.
enum class Role : std::uint8_t {
  kPlain,
  kFrame,          // A Python function, which says nothing of the work in it.
  kFrameworkCall,  // Of a tf.function or a jitted function.
  kOp,
  kCollective,
};

struct Contents {
  Trace trace;               // With no steps yet.
  bool is_own = false;       // Written by stepprof, in the SDK's format.
  bool is_repaired = false;  // Another producer's file, to which repair has added whole steps.
  std::int64_t format_version = 0;
  bool was_cut_short = false;
  std::string step_event;       // From an earlier repair.
  Nanos started_ns = kForever;  // When the profiler was switched on, if the file says.
  std::vector<Role> roles;      // Parallel to the sites that the file has.
  // When each of XLA's programs ran, unless on a GPU. See read/infer/dispatch.hpp.
  std::map<std::string, std::vector<Interval>> executions;
  std::vector<std::int64_t> line_of_thread;
  std::vector<std::string> notes;  // What the reader has to tell the user about this file.

  // Markers by who acts on them. Times are as in the file, so they may overlap.
  std::vector<Marker> grouped;    // The viewer, as they are.
  std::vector<Marker> roots;      // The viewer, if the file leaves the grouping to it.
  std::vector<Marker> numbered;   // Only stepprof: they have a step number and nothing else.
  std::vector<Marker> on_device;  // From the devices' Steps lines.
  // TensorFlow's calls of a graph. They are no steps, but the viewer groups a GPU's kernels by them.
  std::vector<Marker> graph_calls;

  std::optional<std::vector<Tile>> tiles;  // The host's breakdown, where stepprof has written one.
  std::vector<Curve> counts;               // Each step's count, at the time that the step begins.
  std::uint64_t launches = 0;              // Of kernels, whether or not they were seen to run.
  std::uint64_t untimed = 0;               // Events left out for their impossible times.

  bool is_from_framework() const { return trace.producer >= Producer::kTensorFlow; }
  Role role_of(std::uint32_t site) const { return site < roles.size() ? roles[site] : Role::kPlain; }
};

// An event whose time is further than this from the file's origin is left out, because XProf's format counts
// picoseconds in 64 bits.
inline constexpr Nanos kFarthestTime = kForever / 1000 / 4;

// Maps the correlation id of a launch to its index in GpuTrace::calls.
using LaunchIndex = std::unordered_map<std::int64_t, std::uint32_t>;

// Sorts the calls by time, and updates the index to match.
void sort_calls(std::vector<ApiCall>& calls, LaunchIndex& launches);

// Every reader calls this last. It sorts events and GPU work, removes stray GPU work, and sets the trace's extent.
void finish_reading(Contents& contents);

}  // namespace stepprof::detail::command
