// The GPU's part of a summary as JSON.
#pragma once

#include <stepprof/detail/analysis/gpu/gpu_summary.hpp>
#include <stepprof/detail/analysis/print/table_json.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

inline String gpu_json(const GpuSummary& gpu) {
  JsonObject idle;
  for (const Activity activity : {Activity::kInput, Activity::kLaunch, Activity::kHostCompute, Activity::kWait,
                                  Activity::kAside, Activity::kOutput, Activity::kQueued}) {
    idle.millis(kActivityNames[index_of(activity)].key, gpu.idle_ns[activity]);
  }
  JsonObject precisions;
  for (std::size_t i = 0; i < kPrecisionCount; ++i)
    precisions.millis(lower_case(kPrecisionNames[i]), gpu.precisions.all_ns[i]);
  const auto device_json = [](const GpuSummary::Busy& device) {
    return JsonObject().integer("id", device.device).millis("busy_ms", device.busy_ns);
  };
  return JsonObject()
      .raw("devices", json_array(gpu.devices, device_json))
      .raw("idle_ms", idle.json())
      .millis("communication_ms", gpu.communication_ns)
      .millis("copies_ms", gpu.copies_ns)
      .raw("precision_ms", precisions.json())
      .raw("kernels", time_rows_json(gpu.kernels))
      .json();
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
