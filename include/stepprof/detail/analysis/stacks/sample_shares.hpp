// Computes how much time each stack sample contributes to a mean step.
#pragma once

#include <stepprof/detail/analysis/model/tables.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// A view of the steps that lie wholly in an interval. The job's first step includes warming up, so it is left out
// unless it is the only one.
class MeasuredSteps {
 public:
  MeasuredSteps(const Vector<Step>& steps, Interval interval) noexcept
      : begin_(steps.data()), end_(begin_ + steps.size()) {
    if (steps.size() > 1 && begin_->index == 0) ++begin_;
    while (begin_ != end_ && begin_->begin_ns < interval.begin_ns) ++begin_;
    while (begin_ != end_ && end_[-1].end_ns > interval.end_ns) --end_;
  }

  const Step* begin() const noexcept { return begin_; }
  const Step* end() const noexcept { return end_; }
  double count() const noexcept { return to_double(end_ - begin_); }

  // Returns the step that is under way at `time`, or null.
  const Step* at(Nanos time) const noexcept {
    const Step* step = first_ending_after(*this, time);
    return step != end_ && step->begin_ns <= time ? step : nullptr;
  }

  // Returns how much of [from, to) lies in these steps.
  Nanos time_between(Nanos from = -kForever, Nanos to = kForever) const noexcept {
    return from < to ? time_within(*this, {from, to}) : 0;
  }

 private:
  const Step* begin_;
  const Step* end_;
};

class SampleShares {
 public:
  SampleShares(const Samples& samples, const MeasuredSteps& steps) noexcept : samples_(samples), steps_(steps) {
    const Nanos sampled_ns = steps.time_between(samples.begin_ns, samples.end_ns);
    if (sampled_ns <= 0) return;
    // Scale up to all of the steps' time, because sampling may have begun late or have run out of memory.
    per_step_ = running_ = blocked_ = to_double(steps.time_between()) / to_double(sampled_ns) / steps.count();
    scale_to_clocks();
  }

  // Returns the sample's contribution to a mean step. `step` is the step during which it was taken, or null.
  double share_ns(const Sample& sample, const Step* step) const noexcept {
    const Nanos weight_ns = sample.weight_ns;
    if (step != nullptr && step->thread == sample.thread)
      return to_double(weight_ns) * (sample.is_blocked() ? blocked_ : running_);
    // One sample of an idle worker stands for an interval that may hold many steps.
    if (sample.is_blocked() && weight_ns > 2 * samples_.period_ns)
      return to_double(steps_.time_between(sample.at_ns - weight_ns / 2, sample.at_ns + weight_ns / 2)) * per_step_;
    return step != nullptr ? to_double(weight_ns) * per_step_ : 0;
  }

 private:
  // The training thread's clocks say exactly how long it ran and was blocked, so its samples are scaled to those
  // totals.
  void scale_to_clocks() noexcept {
    double running_ns = 0;
    double blocked_ns = 0;
    bool counts_runnable = true;
    for (const Step& step : steps_) {
      if (step.clocks == ThreadClocks::kNone) return;
      counts_runnable = counts_runnable && step.clocks == ThreadClocks::kAll;
      blocked_ns += to_double(step.off_cpu.blocked);
      running_ns +=
          to_double(step.end_ns - step.begin_ns) - to_double(step.off_cpu.blocked) - to_double(step.off_cpu.runnable);
    }
    double sampled_ns[2] = {};
    for (const Sample& sample : samples_.list) {
      const Step* step = steps_.at(sample.at_ns);
      if (step != nullptr && step->thread == sample.thread)
        sampled_ns[sample.is_blocked() ? 1 : 0] += to_double(sample.weight_ns);
    }
    if (sampled_ns[0] > 0) running_ = running_ns / steps_.count() / sampled_ns[0];
    if (sampled_ns[1] > 0) blocked_ = blocked_ns / steps_.count() / sampled_ns[1];
    // If waits for a core are not counted apart, the blocked time includes them and is only an upper bound.
    if (!counts_runnable) blocked_ = std::min(blocked_, per_step_);
  }

  const Samples& samples_;
  const MeasuredSteps& steps_;
  // Each of these factors turns a sample's weight into time per step. The last two are for the training thread.
  double per_step_ = 0;
  double running_ = 0;
  double blocked_ = 0;
};

// Calls visit(sample, share_ns, is_steps_thread) for each sample that adds to a mean step of those in `interval`.
template <class Visit>
void for_each_sample_in_steps(const Trace& trace, Visit visit, Interval interval = {}) {
  const MeasuredSteps steps(trace.steps, interval);
  const SampleShares shares(trace.samples, steps);
  for (const Sample& sample : trace.samples.list) {
    const Step* step = steps.at(sample.at_ns);
    const double share_ns = shares.share_ns(sample, step);
    if (share_ns > 0) visit(sample, share_ns, step != nullptr && step->thread == sample.thread);
  }
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
