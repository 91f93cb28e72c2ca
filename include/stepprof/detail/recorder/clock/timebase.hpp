// The process's clock, and the length of its ticks.
#pragma once

#include <stepprof/detail/front/hub.hpp>
#include <stepprof/detail/os/clock_choice.hpp>
#include <stepprof/detail/recorder/clock/calibration.hpp>
#include <stepprof/detail/recorder/clock/tick_rate.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

class Timebase : public TickRate {
 public:
  Timebase() : clock_bit_(os::cycle_counter_is_invariant() ? 0 : kMonotonicClock), calibration_(sample()) {}

  Gate clock_bit() const noexcept { return clock_bit_; }
  Ticks now() const noexcept { return read_ticks(clock_bit_); }

  // Only one thread at a time may call this.
  void calibrate() noexcept {
    if (clock_bit_ != 0) return;
    calibration_.add(sample());
    if (calibration_.ns_per_tick() > 0) set_ns_per_tick(calibration_.ns_per_tick());
  }

 private:
  // Returns the tightest of several readings, in case the thread is interrupted during one.
  ClockReading sample() const noexcept {
    ClockReading best{};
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
  Calibration calibration_;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
