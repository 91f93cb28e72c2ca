// Divides a trace's steps into activities, on the host and on the GPU. XProf's pages, the summary and the report are
// all computed from this one result.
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
  // Returns the timeline that the overview page shows: the GPU's if there is one, and otherwise the host's.
  const Timeline& overview() const noexcept { return on_gpu() ? gpu : host; }
};

// The trace must have at least one step. make_up_step() provides one if none finished.
inline Analysis analyze(const Trace& trace) {
  Timeline host = host_timeline(trace);
  Launches launches = trace_launches(trace);
  Timeline gpu = gpu_timeline(trace, host, launches);
  return {std::move(host), std::move(launches), std::move(gpu)};
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
