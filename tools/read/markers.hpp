// Turns the step markers that a file holds into the steps of its trace.
#pragma once

#include "read/contents.hpp"

namespace stepprof::detail::command {

bool has_markers(const Contents& contents);

// Returns true for the findings that say how the steps were inferred, which no longer hold once the steps change.
bool describes_inference(std::string_view code);

// Removes all markers and the stored breakdown, so that the steps will be inferred.
void forget_markers(Contents& contents);

// Returns the best kind of marker that the file has, in order of time and without overlaps.
std::vector<Marker> chosen_markers(const Contents& contents);

// Gives the trace one step for each marker, with its counts. Without markers, the whole trace becomes one step.
void set_steps(Contents& contents, const std::vector<Marker>& markers);

// Returns the steps on the GPUs' Steps lines that belong to these host markers. Only the producer knew which steps
// were traced completely, so a step that is missing there is left out.
std::vector<GpuStep> marked_gpu_steps(const Contents& contents, const std::vector<Marker>& on_host);

}  // namespace stepprof::detail::command
