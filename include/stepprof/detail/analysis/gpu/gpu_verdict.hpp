// What holds back a step that ran on a GPU.
#pragma once

#include <stepprof/detail/analysis/summary.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// The verdicts that a host's step can get too.
inline constexpr const char* kInputBound = "input-bound";
inline constexpr const char* kComputeBound = "compute-bound";
inline constexpr const char* kUnknownVerdict = "unknown";

// Queued work does not say what it waits for. Where collectives hold the step back, other ranks are the likely cause.
inline bool queue_waits_for_ranks(const Summary& summary) noexcept {
  return summary.share_of_training(summary.spent_ns[Activity::kCollective]) >= kBindingShare;
}

inline String gpu_verdict(const Summary& summary, const GpuSummary& gpu) {
  const ByActivity<double>& spent = summary.spent_ns;
  const double communication = spent[Activity::kWait] - gpu.latency_ns - gpu.unexplained_ns +
                               spent[Activity::kCollective] +
                               (queue_waits_for_ranks(summary) ? spent[Activity::kQueued] : 0);
  // A kernel that left no record looks just like a host that is late, or like a queue that stands still.
  const double late = spent[Activity::kLaunch] + spent[Activity::kHostCompute] + gpu.latency_ns;
  const std::pair<double, const char*> suspects[] = {
      {spent[Activity::kInput], kInputBound},
      {communication, "communication-bound"},
      {gpu.has_all_kernels ? late : 0, "launch-bound"},
      {spent[Activity::kOutput], "output-bound"},
      {gpu.has_all_kernels ? spent[Activity::kQueued] : 0, "queue-bound"},
      {gpu.unexplained_ns + (gpu.has_all_kernels ? 0 : late + spent[Activity::kQueued]), kUnknownVerdict},
  };
  const auto* worst = std::max_element(std::begin(suspects), std::end(suspects),
                                       [](const auto& a, const auto& b) { return a.first < b.first; });
  return summary.share_of_training(worst->first) >= kBindingShare ? worst->second : kComputeBound;
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
