// The GPU's lines of a summary.
#pragma once

#include <stepprof/detail/analysis/print/lines.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

inline void add_gpu_lines(const Summary& summary, const GpuSummary& gpu, LabelledLines& lines) {
  const auto with_share = [&summary](double time) { return time_and_share_text(time, summary.mean_ns); };
  String busy;
  for (const GpuSummary::Busy& device : gpu.devices)
    add_item(busy, "GPU " + decimal(device.device) + ' ' + with_share(device.busy_ns));
  lines.add("GPU busy", busy);
  ByActivity<double> hosts = gpu.idle_ns;
  const double queued = std::exchange(hosts[Activity::kQueued], 0);
  const String split = split_text(hosts, summary.mean_ns);
  lines.add("GPU idle", with_share(gpu.all_idle_ns()) + (split.empty() ? "" : ", with the host in: " + split) +
                            (queued > 0 ? "; with work queued " + with_share(queued) : ""));
  if (gpu.communication_ns > 0) {
    lines.add("collectives", with_share(gpu.communication_ns) + ", of which no compute hides " +
                                 with_share(summary.spent_ns[Activity::kCollective]));
  }
  lines.add_top("top kernels", gpu.kernels, 3, summary.measured_steps, summary.mean_ns);
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
