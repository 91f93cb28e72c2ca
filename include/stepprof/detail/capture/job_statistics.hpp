// Statistics of every step of a job, captured or not, in constant memory and constant time for each step.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <stepprof/detail/capture/counts.hpp>
#include <stepprof/detail/capture/step_record.hpp>
#include <stepprof/detail/trace/growth.hpp>
#include <stepprof/detail/trace/summary.hpp>
#include <vector>

namespace stepprof::detail {

// 128 buckets for each power of two, so a quantile is off by at most 0.4%.
class DurationHistogram {
 public:
  void add(Ticks duration) noexcept {
    const unsigned shift = duration < 2 * kPerOctave ? 0 : 56 - static_cast<unsigned>(__builtin_clzll(duration));
    ++buckets_[shift * kPerOctave + (duration >> shift)];
    ++count_;
    least_ = std::min(least_, duration);
    most_ = std::max(most_, duration);
  }

  // Between two steps it interpolates, as the summary of a capture does.
  double quantile(double share) const noexcept {
    const double position = share * static_cast<double>(count_ - 1);
    const auto below = static_cast<std::uint64_t>(position);
    return nth(below) + (nth(below + 1) - nth(below)) * (position - static_cast<double>(below));
  }

 private:
  static constexpr std::size_t kPerOctave = 128;

  double nth(std::uint64_t rank) const noexcept {
    std::uint64_t seen = 0;
    for (std::size_t bucket = 0; bucket < buckets_.size(); ++bucket) {
      seen += buckets_[bucket];
      if (seen <= rank) continue;
      const std::size_t shift = std::max<std::size_t>(bucket / kPerOctave, 1) - 1;
      const Ticks middle = (Ticks{bucket - shift * kPerOctave} << shift) + (Ticks{1} << shift) / 2;
      return static_cast<double>(std::clamp(middle, least_, most_));
    }
    return static_cast<double>(most_);
  }

  std::array<std::uint64_t, 58 * kPerOctave> buckets_{};
  std::uint64_t count_ = 0;
  Ticks least_ = ~Ticks{0};
  Ticks most_ = 0;
};

// The job in 32 to 64 equal parts: when they fill up, neighbours merge.
class Trend {
 public:
  void add(Ticks duration) noexcept {
    sums_[full_] += duration;
    if (++in_part_ < steps_per_part_) return;
    in_part_ = 0;
    if (++full_ < sums_.size()) return;
    full_ /= 2;
    steps_per_part_ *= 2;
    for (std::size_t i = 0; i < sums_.size(); ++i) sums_[i] = i < full_ ? sums_[2 * i] + sums_[2 * i + 1] : 0;
  }

  // Medians of parts, so that one stall is not taken for a trend.
  std::optional<double> drift() const {
    const auto quarter = static_cast<std::ptrdiff_t>(full_ / 4);
    if (quarter < 4) return std::nullopt;
    const auto median_from = [&](std::ptrdiff_t first) {
      return quantile(std::vector<Nanos>(sums_.begin() + first, sums_.begin() + first + quarter), 0.5);
    };
    if (median_from(0) <= 0) return std::nullopt;
    return ratio(median_from(static_cast<std::ptrdiff_t>(full_) - quarter), median_from(0)) - 1;
  }

 private:
  std::array<Ticks, 64> sums_{};
  std::size_t full_ = 0;
  std::uint64_t in_part_ = 0;
  std::uint64_t steps_per_part_ = 1;
};

class JobStatistics {
 public:
  void add(const StepRecord& step, const double* counts, std::size_t count_size) noexcept {
    if (step.index == 0) {
      first_ = step;
      std::copy_n(counts, count_size, first_counts_.begin());
    } else {
      if (step.index == 1) first_gap_ = step.begin - last_end_ - step.aside_before;
      unmarked_between_ += step.begin - last_end_ - step.aside_before;
      asides_between_ += step.aside_before;
      measure(step, counts, count_size);
    }
    count_size_ = count_size;
    steps_ = step.index + 1;
    last_end_ = step.end;
    last_label_ = step.label;
  }

  std::int64_t steps() const noexcept { return steps_; }

  // Call it once, after the last step. There is at least one.
  Summary finish(double ns_per_tick, const Counts& names) {
    if (steps_ == 1) measure(first_, first_counts_.data(), count_size_);
    const auto nanos = [ns_per_tick](auto ticks) {
      return static_cast<Nanos>(static_cast<double>(ticks) * ns_per_tick);
    };
    Summary summary;
    summary.steps = steps_;
    summary.measured_steps = std::max<std::int64_t>(steps_ - 1, 1);
    summary.first_label = first_.label;
    summary.last_label = last_label_;
    if (steps_ > 1) summary.first_step_ns = nanos(first_.training());
    const auto mean = [&](Ticks total) { return ratio(total, summary.measured_steps) * ns_per_tick; };
    summary.mean_ns = mean(total_);
    summary.spent_ns[Activity::kInput] = mean(input_);
    summary.spent_ns[Activity::kWait] = mean(wait_);
    summary.spent_ns[Activity::kAside] = mean(aside_);
    summary.spent_ns[Activity::kHostCompute] = mean(total_ - input_ - wait_ - aside_);
    summary.input_is_measured = input_ > 0 || first_.input > 0;
    summary.median_ns = nanos(histogram_.quantile(0.5));
    summary.p99_ns = nanos(histogram_.quantile(0.99));
    summary.slowest_ns = nanos(slowest_);
    summary.slowest_label = slowest_label_;
    summary.drift = trend_.drift();
    summary.wall_ns = nanos(last_end_ - first_.begin);
    summary.asides_between_ns = nanos(asides_between_);
    summary.unmarked_between_ns = nanos(unmarked_between_);
    const double seconds = ratio(nanos(total_ - aside_ + unmarked_between_ - first_gap_), kSecond);
    summary.rates.push_back({"steps", ratio(summary.measured_steps, seconds)});
    for (std::size_t i = 0; i < count_size_; ++i) summary.rates.push_back({names.name(i), ratio(counts_[i], seconds)});
    return summary;
  }

 private:
  void measure(const StepRecord& step, const double* counts, std::size_t count_size) noexcept {
    total_ += step.end - step.begin;
    input_ += step.input;
    wait_ += step.wait;
    aside_ += step.aside;
    histogram_.add(step.training());
    trend_.add(step.training());
    if (step.training() >= slowest_) {
      slowest_ = step.training();
      slowest_label_ = step.label;
    }
    for (std::size_t i = 0; i < count_size; ++i) counts_[i] += counts[i];
  }

  std::int64_t steps_ = 0;
  StepRecord first_{};
  std::array<double, kMaxCounts> first_counts_{};
  Ticks first_gap_ = 0;
  Ticks last_end_ = 0;
  std::int64_t last_label_ = 0;
  Ticks unmarked_between_ = 0;
  Ticks asides_between_ = 0;

  // Over the measured steps: all but the first.
  Ticks total_ = 0;
  Ticks input_ = 0;
  Ticks wait_ = 0;
  Ticks aside_ = 0;
  Ticks slowest_ = 0;
  std::int64_t slowest_label_ = 0;
  std::array<double, kMaxCounts> counts_{};
  std::size_t count_size_ = 0;
  Trend trend_;
  DurationHistogram histogram_;
};

}  // namespace stepprof::detail
