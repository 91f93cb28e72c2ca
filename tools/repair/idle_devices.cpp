// Keeps the devices that did no work out of XProf's overview.
#include "read/xplane/viewer.hpp"
#include "repair/edits.hpp"

namespace stepprof::detail::command {

int hide_idle_devices(XSpace& space, bool has_kernels) {
  const bool has_idle_tpus = !has_tpu_work(space);
  int touched = 0;
  for (int i = space.planes_size(); i-- > 0;) {
    XPlane& plane = *space.mutable_planes(i);
    const bool is_idle =
        is_gpu_plane(plane) ? !has_kernels || !has_events(plane) : is_tpu_plane(plane) && has_idle_tpus;
    if (!is_idle) continue;
    ++touched;
    if (has_events(plane)) {
      plane.set_name("/device:CUSTOM:GPU " + plane.name().substr(xplane::kGpuPlanePrefix.size()));
    } else {
      space.mutable_planes()->DeleteSubrange(i, 1);
    }
  }
  return touched;
}

}  // namespace stepprof::detail::command
