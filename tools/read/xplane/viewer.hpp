// Predicts whether XProf's overview will have steps, and if not, why. docs/format.md gives the rules.
#pragma once

#include "read/xplane/plane_view.hpp"

namespace stepprof::detail::command {

enum class ViewerSees : std::uint8_t {
  kSteps,
  kNoMarker,
  kUnusedMarkers,          // The markers lack the stats that make XProf use them.
  kMarkersWithoutCompute,  // Nothing inside the markers counts as compute.
  kGpuWithoutWork,         // A GPU plane with no kernel hides the host's steps.
  kUnlinkedKernels,
  kGraphLoop,        // A loop in TensorFlow's graph makes XProf ignore the markers.
  kTpuWithoutWork,   // A TPU plane with no event hides the host's steps.
  kTpuWithoutSteps,  // XProf takes a TPU's steps only from the TPU's own records, so `repair` cannot add any.
};

inline constexpr const char* kTpuWithoutSteps =
    "XProf takes a TPU's steps only from the TPU's own records, and these have none, so repair cannot add any.";

// Returns the remedy for a file that cannot be given steps.
std::string record_again(const Contents& contents);

// Returns true if the path has square brackets. XProf looks for files with a glob pattern, in which those become a set
// of characters.
bool has_brackets(const fs::path& folder);

ViewerSees what_viewer_sees(const XSpace& space, const Contents& contents);

bool has_tpu_work(const XSpace& space);

// Returns true if XProf will use the file's own group ids, and not group the events under the markers itself.
bool is_grouped(const XSpace& space, const Contents& contents);

}  // namespace stepprof::detail::command
