// The names that stepprof's format has for the GPU.
#pragma once

#include <stepprof/detail/base/types.hpp>
#include <string_view>

namespace stepprof::detail::xplane {
inline namespace STEPPROF_DETAIL_BACKEND {

inline constexpr std::string_view kGpuSourceStat = "stepprof_gpu_source";
inline constexpr std::string_view kDeviceNameStat = "gpu_device_name";
// In the details of a copy from or to memory that is not pinned.
inline constexpr std::string_view kPageableDetail = " host_memory:pageable";

// Calls visit(name, field) for each whole number about the GPU's records that the host's plane holds.
template <class AnyGpuTrace, class Visit>
void for_each_gpu_fact(AnyGpuTrace& gpu, Visit visit) {
  visit("stepprof_gpu_launches", gpu.counts.launches);
  visit("stepprof_gpu_kernels", gpu.counts.kernels);
  visit("stepprof_gpu_untimed", gpu.counts.untimed);
  visit("stepprof_gpu_shifted", gpu.counts.shifted);
  visit("stepprof_gpu_dropped", gpu.counts.dropped);
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::xplane
