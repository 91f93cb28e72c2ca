// What holds back a step that ran on a GPU.
#pragma once

#include <stepprof/detail/analysis/model/verdict.hpp>
#include <stepprof/detail/analysis/summary.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// Queued work does not say what it waits for. Where collectives hold the step back, other ranks are the likely cause.
inline bool queue_waits_for_ranks(const Summary& summary) noexcept {
  return summary.share_of_training(summary.spent_ns[Activity::kCollective]) >= kBindingShare;
}

inline Verdict gpu_verdict(const Summary& summary, const GpuSummary& gpu) {
  const ByActivity<double>& spent = summary.spent_ns;
  const double communication = spent[Activity::kWait] - gpu.latency_ns - gpu.unexplained_ns +
                               spent[Activity::kCollective] +
                               (queue_waits_for_ranks(summary) ? spent[Activity::kQueued] : 0);
  // A kernel that left no record looks just like a host that is late, or like a queue that stands still.
  const double late = spent[Activity::kLaunch] + spent[Activity::kHostCompute] + gpu.latency_ns;
  const std::pair<double, Verdict> suspects[] = {
      {spent[Activity::kInput], Verdict::kInputBound},
      {communication, Verdict::kCommunicationBound},
      {gpu.has_all_kernels ? late : 0, Verdict::kLaunchBound},
      {spent[Activity::kOutput], Verdict::kOutputBound},
      {gpu.has_all_kernels ? spent[Activity::kQueued] : 0, Verdict::kQueueBound},
      {gpu.unexplained_ns + (gpu.has_all_kernels ? 0 : late + spent[Activity::kQueued]), Verdict::kUnknown},
  };
  const auto* worst = std::max_element(std::begin(suspects), std::end(suspects),
                                       [](const auto& a, const auto& b) { return a.first < b.first; });
  return summary.share_of_training(worst->first) >= kBindingShare ? worst->second : Verdict::kComputeBound;
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
