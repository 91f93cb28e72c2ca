// What a file of any producer holds, in the SDK's terms, before anything is decided about its steps.
#pragma once

#include <stepprof/detail/trace/timeline.hpp>
#include <unordered_map>

#include "read/plane_view.hpp"

namespace stepprof::detail::command {

struct Marker {
  Step step;
  std::int64_t group = 0;
};

struct Contents {
  explicit Contents(const XSpace& space) : clock(space) {}

  FileClock clock;
  Trace trace;  // With no steps yet.
  bool is_own = false;
  std::string step_event;  // From an earlier repair.
  std::vector<std::int64_t> line_of_thread;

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
};

// Throws BadFile for a newer format of stepprof's own.
Contents read_contents(const XSpace& space, const fs::path& path);

// The parts of read_contents(). A launch is found by its correlation id.
using LaunchIndex = std::unordered_map<std::int64_t, std::uint32_t>;
void read_host_plane(const XPlane& plane, Contents& contents, LaunchIndex& launches);
void read_device_plane(const XPlane& plane, Contents& contents, const LaunchIndex& launches);

// Whether the viewer takes a host event of this name for a step's marker, or for waiting for input.
bool is_marker_name(std::string_view name);
bool is_input_name(std::string_view name);

// Reads a step's number and its place in the job from a marker's stats.
class MarkerReader {
 public:
  explicit MarkerReader(const XPlane& plane);

  // `position` stands in for whatever the marker does not say.
  Marker read(const XEvent& event, Stretch span, std::size_t position) const;

  const StatKey group_id;
  const StatKey step_name;
  const StatKey step_number;

 private:
  const StatKey index_;
  const StatKey lead_in_;
  const StatKey aside_before_;
};

}  // namespace stepprof::detail::command
