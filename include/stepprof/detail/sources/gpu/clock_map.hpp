// Converts a platform's timestamps to host ticks, using paired readings of both clocks. CUPTI uses the wall clock,
// which may jump, unless a framework has replaced it with a clock of unknown unit. stepprof does not replace it,
// because several versions of CUPTI then give kernels no time.
#pragma once

#include <algorithm>
#include <cmath>
#include <stepprof/detail/base/containers.hpp>
#include <stepprof/detail/base/sort.hpp>

namespace stepprof::detail::gpu {
inline namespace STEPPROF_DETAIL_BACKEND {

class ClockMap {
 public:
  void add(std::uint64_t time, Ticks ticks) {
    constexpr std::size_t kMaxReadings = 1024;
    if (readings_.size() == kMaxReadings) readings_.erase(readings_.begin());
    readings_.push_back({time, ticks});
    // The rate is the median of the latest slopes, so that a jump is not taken for a change of rate.
    Vector<double> slopes;
    for (std::size_t i = readings_.size() - 1; i > 0 && slopes.size() < 9; --i) {
      if (readings_[i].time > readings_[i - 1].time) slopes.push_back(slope_before(i));
    }
    sort_stably(slopes);
    if (!slopes.empty()) ticks_per_unit_ = slopes[slopes.size() / 2];
  }

  // Converts a timestamp, which needs at least two readings. If the clock jumped back, a time can have occurred twice,
  // and the later occurrence is used.
  Ticks ticks_at(std::uint64_t time) const noexcept {
    const Reading* nearest = &readings_.back();
    for (std::size_t i = readings_.size() - 1; i > 0; --i) {
      const Reading& before = readings_[i - 1];
      if (before.time <= time && time < readings_[i].time && std::abs(slope_before(i) / ticks_per_unit_ - 1) < 0.01) {
        return before.ticks + scaled(static_cast<double>(time - before.time) * slope_before(i));
      }
      if (std::abs(since(before, time)) < std::abs(since(*nearest, time))) nearest = &before;
    }
    return nearest->ticks + scaled(since(*nearest, time) * ticks_per_unit_);
  }

  Ticks ticks_in(std::uint64_t duration) const noexcept {
    return scaled(static_cast<double>(duration) * ticks_per_unit_);
  }

  double ticks_per_unit() const noexcept { return ticks_per_unit_; }

  // Converts to Ticks, where a negative number wraps around. It clamps first, so that even an absurd time can be added.
  static Ticks scaled(double ticks) noexcept {
    return static_cast<Ticks>(static_cast<std::int64_t>(std::clamp(ticks, -1e18, 1e18)));
  }

 private:
  struct Reading {
    std::uint64_t time;
    Ticks ticks;
  };

  static double since(const Reading& reading, std::uint64_t time) noexcept {
    return static_cast<double>(static_cast<std::int64_t>(time - reading.time));
  }

  double slope_before(std::size_t i) const noexcept {
    return static_cast<double>(readings_[i].ticks - readings_[i - 1].ticks) /
           since(readings_[i - 1], readings_[i].time);
  }

  Vector<Reading> readings_;
  double ticks_per_unit_ = 1;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::gpu
