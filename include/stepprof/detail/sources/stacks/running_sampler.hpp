// Samples one thread while it runs, by perf events or by a signal, and accounts for all of its CPU time.
#pragma once

#include <stepprof/detail/analysis/model/samples.hpp>
#include <stepprof/detail/os/linux/perf_event.hpp>
#include <stepprof/detail/os/linux/signal_timer.hpp>

namespace stepprof::detail::stacks {
inline namespace STEPPROF_DETAIL_BACKEND {

class RunningSampler {
 public:
  bool is_attached() const noexcept { return perf_.is_open() || timer_.is_open(); }
  bool is_losing_samples() const noexcept { return perf_.is_full(); }
  bool misses_kernel() const noexcept { return perf_.is_open() && perf_.misses_kernel(); }
  // A period that divides the step time would sample the same spot in each step, so the period is changed often.
  bool needs_new_period() const noexcept {
    return is_attached() && !is_brief() && since_restart_ns_ >= kSamplesOfPeriod * period_ns_;
  }

  // Returns true if the thread is watched only for single samples.
  bool is_brief() const noexcept { return brief_.has_value(); }

  bool attach(StackMeans means, std::uint32_t thread, Nanos period_ns) noexcept {
    begin_period(period_ns);
    return means == StackMeans::kPerfEvents ? perf_.open(thread, period_ns) == 0 : timer_.open(thread, period_ns);
  }

  void detach() noexcept {
    perf_.close();
    timer_.close();
    brief_.reset();
  }

  // Watches the thread only until its next sample, which then stands for all its time since the previous one. This
  // lasts until detach(). It does nothing without a perf event, or while an earlier such sample has yet to come.
  void take_one_sample_soon(Nanos period_ns) noexcept {
    if (!perf_.is_open() || (brief_ && brief_->is_waiting)) return;
    if (!perf_.restart_for_one_sample(period_ns)) return detach();
    if (!brief_) brief_ = Brief{perf_.watched_ns()};
    brief_->is_waiting = true;
    brief_->periods_ns += period_ns;
  }

  void restart(Nanos period_ns) noexcept {
    begin_period(period_ns);
    if (!(perf_.is_open() ? perf_.restart(period_ns) : timer_.restart(period_ns))) detach();
  }

  void add_cpu_time(Nanos time_ns) noexcept {
    unsampled_ns_ += time_ns;
    since_restart_ns_ += time_ns;
  }

  // Takes the next sample. Returns false if there is none.
  bool take(os::RunningSample& sample) noexcept {
    if (!perf_.take(sample) && !timer_.take(sample)) return false;
    sample.cpu_ns += std::exchange(cut_short_ns_, 0);
    if (brief_) weigh_single_sample(sample);
    unsampled_ns_ -= sample.cpu_ns;
    return true;
  }

  // Returns the CPU time that no sample accounts for, and that no later one will.
  Nanos missed_ns() const noexcept {
    if (!is_attached()) return std::max<Nanos>(unsampled_ns_, 0);
    if (brief_) return brief_->is_waiting ? 0 : std::max<Nanos>(unsampled_ns_, 0);
    // The kernel looks at a CPU timer only once in a tick of its scheduler, which may last 10 ms.
    const Nanos lateness_ns = perf_.is_open() ? period_ns_ / 4 : 12 * kMillisecond;
    return std::max<Nanos>(unsampled_ns_ - cut_short_ns_ - lateness_ns, 0) / period_ns_ * period_ns_;
  }

  // The result is negative if samples cover time for which the thread's clock was not read, as at the thread's end.
  Nanos unsampled_ns() const noexcept { return unsampled_ns_; }

  void write_off(Nanos missed_ns) noexcept { unsampled_ns_ -= missed_ns; }

 private:
  static constexpr Nanos kSamplesOfPeriod = 12;

  struct Brief {
    Nanos watched_before_ns;
    Nanos periods_ns = 0;  // The sum of the periods that were asked for.
    bool is_waiting = false;
  };

  // If the kernel's time cannot be sampled, a period that ends in it is followed by another. So the time that was asked
  // for, against the time that was watched, is the share outside the kernel. The rest is left to missed_ns().
  void weigh_single_sample(os::RunningSample& sample) noexcept {
    const double share =
        misses_kernel() ? ratio(brief_->periods_ns, perf_.watched_ns() - brief_->watched_before_ns) : 1;
    sample.cpu_ns = static_cast<Nanos>(to_double(std::max<Nanos>(unsampled_ns_, 0)) * std::min(share, 1.0));
    brief_->is_waiting = false;
  }

  void begin_period(Nanos period_ns) noexcept {
    // Perf's clock also counts time that a hypervisor has stolen, and that surplus must not pile up.
    unsampled_ns_ = std::max(unsampled_ns_, -period_ns);
    cut_short_ns_ = std::max<Nanos>(unsampled_ns_, 0);
    since_restart_ns_ = 0;
    period_ns_ = period_ns;
  }

  os::PerfEvent perf_;
  os::SignalTimer timer_;
  std::optional<Brief> brief_;
  Nanos period_ns_ = 0;
  Nanos since_restart_ns_ = 0;
  Nanos unsampled_ns_ = 0;
  // The time that was unsampled when this period began. The next sample accounts for it too.
  Nanos cut_short_ns_ = 0;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::stacks
