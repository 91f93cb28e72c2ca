// Decides whether a pool grows steadily, as one that leaks does, or has only been warming up.
#pragma once

#include <stepprof/detail/analysis/thresholds.hpp>
#include <stepprof/detail/base/figures.hpp>
#include <stepprof/detail/base/sort.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// Keeps a pool's size by step number, in bounded memory. When it is full, every other point is dropped.
class LevelHistory {
 public:
  // `step` must never decrease. Of several readings at one step, the lowest is kept.
  void add(std::int64_t step, std::int64_t bytes) {
    if (!points_.empty() && points_.back().step == step) points_.back().bytes = std::min(points_.back().bytes, bytes);
    if (!points_.empty() && step < points_.back().step + spacing_) return;
    const Point point{step, bytes};
    points_.push_back(point);
    if (points_.size() < kMostPoints) return;
    for (std::size_t i = 0; 2 * i < kMostPoints; ++i) points_[i] = points_[2 * i];
    points_.resize(kMostPoints / 2);
    spacing_ = std::max(2 * spacing_, (step - points_.front().step) / std::int64_t{kMostPoints});
  }

  // Returns the growth in bytes per step, or 0 if it is not steady. The first quarter of the steps is skipped as
  // warming up, and the rest is cut into six parts, whose medians must rise from each to the next.
  std::int64_t steady_growth(std::int64_t least_rise) const {
    constexpr std::size_t kParts = 6;
    std::size_t skipped = 0;
    // The quarter is measured in steps and not in points, because early readings may be denser.
    while (skipped < points_.size() &&
           4 * (points_[skipped].step + 1 - points_.front().step) <= points_.back().step + 1 - points_.front().step) {
      ++skipped;
    }
    const std::size_t judged = points_.size() - skipped;
    if (judged < kParts) return 0;
    Point medians[kParts];
    for (std::size_t part = 0; part < kParts; ++part)
      medians[part] = median(skipped + judged * part / kParts, skipped + judged * (part + 1) / kParts);
    const double overall = slope(medians[0], medians[kParts - 1]);
    if (medians[kParts - 1].bytes - medians[0].bytes < least_rise) return 0;
    for (std::size_t part = 1; part < kParts; ++part) {
      if (slope(medians[part - 1], medians[part]) < kSteadySlopeShare * overall) return 0;
    }
    return static_cast<std::int64_t>(overall + 0.5);  // NOLINT(bugprone-incorrect-roundings): it is positive.
  }

 private:
  static constexpr std::size_t kMostPoints = 256;

  struct Point {
    std::int64_t step;
    std::int64_t bytes;
  };

  static double slope(Point from, Point to) noexcept { return ratio(to.bytes - from.bytes, to.step - from.step); }

  // Returns the point of median size, with its own step. An outlier then moves the result along the trend, not off it.
  Point median(std::size_t first, std::size_t end) const {
    Vector<Point> part;
    for (std::size_t i = first; i < end; ++i) part.push_back(points_[i]);
    sort_stably(part, [](Point a, Point b) { return a.bytes < b.bytes; });
    return part[(part.size() - 1) / 2];
  }

  Vector<Point> points_;
  std::int64_t spacing_ = 1;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
