// The figures that describe a capture or a whole job.
#pragma once

#include <algorithm>
#include <optional>
#include <stepprof/detail/analysis/gpu/gpu_summary.hpp>
#include <stepprof/detail/analysis/model/tables.hpp>
#include <stepprof/detail/analysis/model/timeline.hpp>
#include <stepprof/detail/analysis/steps/flops.hpp>
#include <stepprof/detail/analysis/steps/imbalance.hpp>
#include <stepprof/detail/analysis/steps/scope_table.hpp>
#include <stepprof/detail/base/figures.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

struct Rate {
  String name;
  double per_second = 0;       // Without asides and the job's first step; or, for an aside's count, over the asides.
  double per_wall_second = 0;  // Over Summary::wall_ns, which leaves nothing out.
};

// What a verdict rests on, where it was measured.
struct Evidence {
  std::optional<ThreadTime> thread_time;
  Load load;
  Sampling stacks;
  SampledStep sampled;
  Imbalance imbalance;
  double unrecorded_ns = 0;
};

// A job's first step pays for warming up. Unless it is the only one, it is in `steps` and `first_step_ns` alone.
struct Summary : Evidence {
  String name;
  int hosts = 1;
  std::int64_t steps = 0;
  std::int64_t measured_steps = 0;
  std::int64_t first_label = 0;
  std::int64_t last_label = 0;
  std::optional<Nanos> first_step_ns;

  double mean_ns = 0;
  ByActivity<double> spent_ns;  // Means, which sum to mean_ns.
  bool input_is_measured = false;
  Producer producer = Producer::kSdk;
  // These leave out aside time.
  Nanos median_ns = 0;
  Nanos p99_ns = 0;
  Nanos slowest_ns = 0;
  std::int64_t slowest_label = 0;
  std::optional<double> drift;  // How much slower the last quarter of the job ran than the first, as a share.
  Vector<Rate> rates;           // Steps first, then the user's counts.

  Nanos wall_ns = 0;        // From the start of the first step to the end of the last.
  Nanos wall_aside_ns = 0;  // The part of that in asides, inside steps and between them.
  Nanos asides_between_ns = 0;
  Nanos unmarked_between_ns = 0;
  Vector<TimeRow> asides_between;

  Vector<TimeRow> scopes;
  std::int64_t scope_steps = 0;  // How many steps their totals are of: the measured steps that have all their scopes.
  double scope_step_ns = 0;      // The mean of those steps, of which a scope's time is a share.
  std::optional<GpuSummary> gpu;

  bool lacks_gpu_time = false;  // It is a whole job's, and the job ran on a GPU that may have been far behind the host.
  FlopsSummary flops;
  Vector<PoolFigures> memory;
  std::uint64_t kept = 0;
  Dropped dropped;
  std::uint64_t dropped_steps = 0;

  Findings findings;  // The largest saving first.

  // Into the steps that this sums up: 1 if the job's first step is among them and is set apart, else 0.
  std::size_t first_measured() const noexcept { return static_cast<std::size_t>(steps - measured_steps); }
  double training_ns() const noexcept { return mean_ns - spent_ns[Activity::kAside]; }
  // With the asides and the unmarked time between steps, this sums to the wall time.
  Nanos wall_training_ns() const noexcept { return wall_ns - wall_aside_ns - unmarked_between_ns; }
  // A total of time between steps, for one gap from a step's end to the next one's start.
  double per_gap(Nanos total_ns) const noexcept { return ratio(total_ns, steps - 1); }
  double gap_ns() const noexcept { return per_gap(asides_between_ns + unmarked_between_ns); }
  // The mean wall time from one step's start to the next one's.
  double period_ns() const noexcept { return mean_ns + gap_ns(); }
  // A row of `scopes`, for one step.
  double per_step(Nanos total_ns) const noexcept { return ratio(total_ns, scope_steps); }
  // After dropped events, the steps that kept their scopes may be unlike the mean step, and then do not explain it.
  bool scopes_are_typical() const noexcept {
    return scope_steps == measured_steps ||
           (scope_step_ns > (1 - kNotableShare) * mean_ns && scope_step_ns < (1 + kNotableShare) * mean_ns);
  }
  double share_of_training(double nanos) const noexcept { return ratio(nanos, training_ns()); }
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
