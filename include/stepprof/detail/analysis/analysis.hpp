// The one analysis behind XProf's pages, the summary and the report.
#pragma once

#include <stepprof/detail/analysis/gpu/gpu_timeline.hpp>
#include <stepprof/detail/analysis/steps/host_timeline.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

struct Analysis {
  Timeline host;
  Launches launches;
  Timeline gpu;

  bool on_gpu() const noexcept { return !gpu.steps.empty(); }
  // The steps as the overview page shows them.
  const Timeline& overview() const noexcept { return on_gpu() ? gpu : host; }
};

// The trace has at least one step; see make_up_step().
inline Analysis analyze(const Trace& trace) {
  Timeline host = host_timeline(trace);
  Launches launches = trace_launches(trace);
  Timeline gpu = gpu_timeline(trace, host, launches);
  return {std::move(host), std::move(launches), std::move(gpu)};
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
