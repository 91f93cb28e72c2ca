// Measures the length of a tick from pairs of readings of the cycle counter and the monotonic clock. It reads no clock
// itself.
#pragma once

#include <cmath>
#include <stepprof/detail/base/types.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

struct ClockReading {
  Ticks ticks;
  Nanos nanos;
};

// The error is a few tens of nanoseconds over the whole time seen so far, so no thread has to wait for a calibration.
class Calibration {
 public:
  explicit Calibration(ClockReading first) noexcept : last_(first) {}

  // Returns 0 until the rate is known.
  double ns_per_tick() const noexcept { return agreed_.rate(); }

  // While a machine is suspended one clock runs on and the other does not, so such a stretch is left out.
  void add(ClockReading reading) noexcept {
    const Sum stretch{static_cast<double>(static_cast<std::int64_t>(reading.ticks - last_.ticks)),
                      static_cast<double>(reading.nanos - last_.nanos), 1};
    last_ = reading;
    if (agreed_.fits(stretch)) {
      agreed_.add(stretch);
      dissent_ = {};
      return;
    }
    // If several stretches in a row disagree with the rate but agree with each other, the first rate was wrong.
    if (!dissent_.fits(stretch)) dissent_ = {};
    dissent_.add(stretch);
    if (dissent_.stretches >= 3) agreed_ = dissent_;
  }

 private:
  struct Sum {
    double ticks = 0;
    double nanos = 0;
    std::uint64_t stretches = 0;

    double rate() const noexcept { return ticks > 0 && nanos > 0 ? nanos / ticks : 0; }

    bool fits(const Sum& stretch) const noexcept {
      // A sum this short says too little to judge by.
      if (nanos < 10 * kMicrosecond) return stretch.ticks >= 0;
      return std::abs(stretch.ticks * rate() - stretch.nanos) <= 0.02 * stretch.nanos + 20 * kMicrosecond;
    }

    void add(const Sum& more) noexcept { *this = {ticks + more.ticks, nanos + more.nanos, stretches + more.stretches}; }
  };

  ClockReading last_;
  Sum agreed_;
  Sum dissent_;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
