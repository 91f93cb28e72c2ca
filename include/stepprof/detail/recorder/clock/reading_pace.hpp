// Decides when a source reads the system's files, each of which takes tens of microseconds. It reads in every round at
// first, so that a short job or capture has enough readings, and less often later.
#pragma once

#include <algorithm>
#include <atomic>
#include <stepprof/detail/recorder/clock/tick_rate.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

class ReadingPace {
 public:
  static constexpr Nanos kLongestInterval = 500 * kMillisecond;

  explicit ReadingPace(const TickRate& rate) noexcept : rate_(rate) {}

  // Any thread may call this, as a capture opens.
  void restart() noexcept { must_restart_.store(true, std::memory_order_relaxed); }

  // Returns true once in each interval.
  bool take_turn(Ticks now) noexcept {
    if (must_restart_.exchange(false, std::memory_order_relaxed)) began_ = next_ = now;
    if (now < next_) return false;
    next_ = now + std::min((now - began_) / 32, rate_.to_ticks(kLongestInterval));
    return true;
  }

 private:
  const TickRate& rate_;
  std::atomic<bool> must_restart_{true};
  Ticks began_ = 0;
  Ticks next_ = 0;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
