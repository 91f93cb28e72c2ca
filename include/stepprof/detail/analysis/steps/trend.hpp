// Measures whether steps get slower or faster as a job goes on.
#pragma once

#include <array>
#include <cmath>
#include <optional>
#include <stepprof/detail/analysis/model/quantiles.hpp>
#include <stepprof/detail/base/figures.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// Sums step times in up to 64 parts with equal numbers of steps. When all are full, neighbouring parts are merged.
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

  // Returns how much slower the last quarter of the job was than the first, as a share, or nothing for too few steps.
  // The parts of each quarter are sorted and compared in pairs, and the median ratio is used. So neither one stall nor
  // a costly step that recurs in only some parts is taken for a trend.
  std::optional<double> drift() const {
    constexpr Nanos kOne = 1000000;
    const std::size_t quarter = full_ / 4;
    if (quarter < 4) return std::nullopt;
    Vector<Nanos> early(quarter);
    Vector<Nanos> late(quarter);
    for (std::size_t i = 0; i < quarter; ++i) {
      early[i] = static_cast<Nanos>(sums_[i]);
      late[i] = static_cast<Nanos>(sums_[full_ - quarter + i]);
    }
    sort_stably(early);
    sort_stably(late);
    if (early.front() <= 0) return std::nullopt;
    for (std::size_t i = 0; i < late.size(); ++i)
      late[i] = std::llround(std::min(ratio(late[i], early[i]), 1e9) * kOne);
    return ratio(quantile(late, 0.5) - kOne, kOne);
  }

 private:
  std::array<Ticks, 64> sums_{};
  std::size_t full_ = 0;
  std::uint64_t in_part_ = 0;
  std::uint64_t steps_per_part_ = 1;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
