// The figures that describe a capture or a whole job, and the verdict drawn from them.
#pragma once

#include <algorithm>
#include <optional>
#include <stepprof/detail/trace/figures.hpp>
#include <stepprof/detail/trace/tables.hpp>
#include <stepprof/detail/trace/timeline.hpp>
#include <string>
#include <vector>

namespace stepprof::detail {

struct Rate {
  std::string name;
  double per_second = 0;
};

// Times are means for one step.
struct GpuSummary {
  struct Busy {
    std::uint32_t device = 0;
    double busy_ns = 0;
  };

  std::vector<Busy> devices;
  ByActivity<double> idle_ns;  // While every GPU is idle, by what the host was doing.
  double latency_ns = 0;       // The part of the idle wait that the host spent waiting for the GPU itself.
  std::vector<TimeRow> kernels;
  GpuCounts counts;
};

// A job's first step pays for warming up. Unless it is the only one, it is in `steps` and `first_step_ns` alone.
struct Summary {
  std::string name;
  int hosts = 1;
  std::int64_t steps = 0;
  std::int64_t measured_steps = 0;
  std::int64_t first_label = 0;
  std::int64_t last_label = 0;
  std::optional<Nanos> first_step_ns;

  double mean_ns = 0;
  ByActivity<double> spent_ns;  // Means, which sum to mean_ns.
  bool input_is_measured = false;
  bool steps_are_ranges = false;  // From NVTX, so a remedy is a flag and not a macro.
  // These leave out aside time.
  Nanos median_ns = 0;
  Nanos p99_ns = 0;
  Nanos slowest_ns = 0;
  std::int64_t slowest_label = 0;
  std::optional<double> drift;  // How much slower the last quarter of the job ran than the first, as a share.
  std::vector<Rate> rates;      // Steps first, then the user's counts.

  Nanos wall_ns = 0;  // From the start of the first step to the end of the last.
  Nanos asides_between_ns = 0;
  Nanos unmarked_between_ns = 0;
  std::vector<TimeRow> asides_between;

  std::vector<TimeRow> scopes;  // Totals over the measured steps.
  std::optional<GpuSummary> gpu;
  std::uint64_t kept = 0;
  Dropped dropped;
  std::uint64_t dropped_steps = 0;

  double training_ns() const noexcept { return mean_ns - spent_ns[Activity::kAside]; }
  double share_of_training(double nanos) const noexcept { return ratio(nanos, training_ns()); }
};

// What holds the step back. From a fifth of the step on, XProf too calls a program input-bound.
inline std::string verdict(const Summary& summary) {
  constexpr double kBindingShare = 0.2;
  const ByActivity<double>& spent = summary.spent_ns;
  const double latency = summary.gpu ? summary.gpu->latency_ns : 0;
  const std::pair<double, const char*> suspects[] = {
      {spent[Activity::kInput], "input-bound"},
      {spent[Activity::kWait] - latency + spent[Activity::kCollective],
       summary.gpu ? "communication-bound" : "wait-bound"},
      {summary.gpu ? spent[Activity::kLaunch] + spent[Activity::kHostCompute] + latency : 0, "launch-bound"},
  };
  const auto* worst = std::max_element(std::begin(suspects), std::end(suspects),
                                       [](const auto& a, const auto& b) { return a.first < b.first; });
  if (summary.share_of_training(worst->first) >= kBindingShare) return worst->second;
  return summary.input_is_measured || summary.gpu ? "compute-bound" : "unknown";
}

// The share of training time that a loader costing nothing would save, at most.
inline double perfect_loader_saving(const Summary& summary) noexcept {
  return summary.share_of_training(summary.spent_ns[Activity::kInput]);
}

}  // namespace stepprof::detail
