// Declares the parts of the XPlane reader: one function for each kind of plane, and what they share.
#pragma once

#include "read/xplane/plane_view.hpp"

namespace stepprof::detail::command {

void read_host_plane(const XPlane& plane, const FileClock& clock, Contents& contents, LaunchIndex& launches);
void read_device_plane(const XPlane& plane, const FileClock& clock, Contents& contents, const LaunchIndex& launches);

// Returns true if XProf takes a host event of this name for a step marker.
bool is_marker_name(std::string_view name);

// Reads a step's number and its place in the job from a marker's stats.
class MarkerReader {
 public:
  explicit MarkerReader(const XPlane& plane);

  // `position` is used as the step's number and group if the marker does not state them.
  Marker read(const XEvent& event, Interval span, std::size_t position) const;

  const StatKey group_id;
  const StatKey step_name;
  const StatKey step_number;

 private:
  const StatKey index_;
  const StatKey lead_in_;
  const StatKey aside_before_;
  const StatKey aside_name_;
  const StatKey graph_type_;
  std::vector<StatKey> step_facts_;
  const XPlane& plane_;
};

}  // namespace stepprof::detail::command
