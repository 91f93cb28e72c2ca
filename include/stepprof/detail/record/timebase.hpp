// What a tick is worth, measured against the monotonic clock over the life of the process.
#pragma once

#include <atomic>
#include <stepprof/detail/os/clock_choice.hpp>
#include <stepprof/detail/record/hub.hpp>

namespace stepprof::detail {

class Timebase {
 public:
  Timebase() : clock_bit_(os::cycle_counter_is_invariant() ? 0 : kMonotonicClock), origin_(sample()) {}

  Gate clock_bit() const noexcept { return clock_bit_; }
  Ticks now() const noexcept { return read_ticks(clock_bit_); }

  // The error is a few tens of nanoseconds over the whole time since construction, so no one has to wait for it.
  void calibrate() noexcept {
    const Sample latest = sample();
    if (clock_bit_ != 0 || latest.ticks <= origin_.ticks || latest.nanos <= origin_.nanos) return;
    ns_per_tick_.store(
        static_cast<double>(latest.nanos - origin_.nanos) / static_cast<double>(latest.ticks - origin_.ticks),
        std::memory_order_relaxed);
  }

  double ns_per_tick() const noexcept { return ns_per_tick_.load(std::memory_order_relaxed); }

  // `duration` may be a difference that wrapped below zero.
  Nanos to_nanos(Ticks duration) const noexcept {
    return static_cast<Nanos>(static_cast<double>(static_cast<std::int64_t>(duration)) * ns_per_tick());
  }
  Ticks to_ticks(Nanos duration) const noexcept {
    return static_cast<Ticks>(static_cast<double>(duration) / ns_per_tick());
  }

 private:
  struct Sample {
    Ticks ticks;
    Nanos nanos;
  };

  // The tightest of several readings, in case the thread is interrupted during one.
  Sample sample() const noexcept {
    Sample best{};
    Ticks tightest = ~Ticks{0};
    for (int attempt = 0; attempt < 5; ++attempt) {
      const Ticks before = now();
      const Nanos nanos = os::monotonic_ns();
      const Ticks width = now() - before;
      if (width >= tightest) continue;
      tightest = width;
      best = {before + width / 2, nanos};
    }
    return best;
  }

  Gate clock_bit_;
  Sample origin_;
  std::atomic<double> ns_per_tick_{1};
};

}  // namespace stepprof::detail
