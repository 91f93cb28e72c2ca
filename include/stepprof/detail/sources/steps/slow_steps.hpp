// Decides which steps are slow enough to keep.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <stepprof/detail/base/types.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// The median of the latest steps, so that it follows a job whose pace changes.
class RunningMedian {
 public:
  void add(Ticks duration) noexcept {
    latest_[count_++ % latest_.size()] = duration;
    if (count_ > latest_.size() && count_ % kRefreshEvery != 0) return;
    auto sorted = latest_;
    const auto size = static_cast<std::ptrdiff_t>(std::min(count_, latest_.size()));
    std::nth_element(sorted.begin(), sorted.begin() + size / 2, sorted.begin() + size);
    median_ = sorted[static_cast<std::size_t>(size / 2)];
  }

  Ticks value() const noexcept { return median_; }
  bool is_settled() const noexcept { return count_ >= kSettledAfter; }

 private:
  static constexpr std::size_t kRefreshEvery = 16;
  static constexpr std::size_t kSettledAfter = 5;

  std::array<Ticks, 101> latest_{};
  std::size_t count_ = 0;
  Ticks median_ = 0;
};

// The first ten slow steps each get a place; after that a slower one takes the place of the mildest.
class SlowestSteps {
 public:
  static constexpr std::size_t kPlaces = 10;

  std::optional<std::size_t> admit(Ticks duration) noexcept {
    const auto place = static_cast<std::size_t>(std::min_element(kept_.begin(), kept_.end()) - kept_.begin());
    if (duration <= kept_[place]) return std::nullopt;
    kept_[place] = duration;
    return place;
  }

  // Lets a neighbouring slow step share the place. Returns true if it is the slower one.
  bool share(std::size_t place, Ticks duration) noexcept {
    if (duration <= kept_[place]) return false;
    kept_[place] = duration;
    return true;
  }

 private:
  std::array<Ticks, kPlaces> kept_{};
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
