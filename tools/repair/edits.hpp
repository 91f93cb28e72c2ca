// Declares the changes that `repair` makes to a parsed file. Only cut_to_steps() removes events.
#pragma once

#include "read/runs/capture.hpp"
#include "read/xplane/plane_view.hpp"

namespace stepprof::detail::command {

// Removes GPU and TPU planes with no event. If no GPU has a kernel, the others get a name that the overview ignores and
// the trace viewer still shows. Returns how many planes it touched.
int hide_idle_devices(XSpace& space, bool has_kernels);

// Returns a complete file in the SDK's format, for a trace that was not in XProf's format.
std::string encoded(const Capture& capture, const Findings& banners);

// Writes the capture's steps and their breakdown as the SDK would, and hides the file's own grouping from XProf.
void write_steps(XSpace& space, const Capture& capture, const FileClock& clock,
                 const std::vector<std::int64_t>& line_of_thread);

// Keeps what overlaps the steps [first, end) of a grouped file, which `capture` was made from.
void cut_to_steps(XSpace& space, const Capture& capture, const FileClock& clock, std::size_t first, std::size_t end);

}  // namespace stepprof::detail::command
