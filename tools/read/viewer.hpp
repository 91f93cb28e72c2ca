// Predicts whether XProf's overview will have steps, and if not, why. docs/format.md gives the rules.
#pragma once

#include "read/contents.hpp"

namespace stepprof::detail::command {

enum class ViewerSees : std::uint8_t {
  kSteps,
  kNoMarker,
  kUnusedMarkers,   // They lack what makes the viewer act on them.
  kHollowMarkers,   // Nothing inside them counts as compute.
  kGpuWithoutWork,  // A GPU plane with no kernel hides the host's steps.
  kUnlinkedKernels,
};

ViewerSees what_viewer_sees(const XSpace& space, const Contents& contents);

// Whether the viewer goes by the file's own group ids, rather than by markers that it groups itself.
bool is_grouped(const XSpace& space, const Contents& contents);

}  // namespace stepprof::detail::command
