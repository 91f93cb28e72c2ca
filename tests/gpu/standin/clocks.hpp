// The times that the stand-in libcupti reports, with the faults that real ones have. Operations count from 1.
//
//   STANDIN_SKEW_MS                       the GPU's clock is off by this much...
//   STANDIN_SKEW_FROM, STANDIN_SKEW_TO    ...for these operations only
//   STANDIN_UNTIMED_EVERY                 every n-th operation has a zero start or end, or ends before it starts
//   STANDIN_WALL_JUMP_MS, STANDIN_WALL_JUMP_AT    the wall clock, and so every time, is set at that operation
//   STANDIN_UNITS_PER_NS                  a framework has replaced the clock with a cycle counter
#pragma once

#include <atomic>
#include <gpu/standin/records.hpp>
#include <limits>

namespace standin {

class Clocks {
 public:
  // Nanoseconds of wall time, as on Linux.
  std::uint64_t stamp(double time_ms) const {
    const double jump_ms = time_ms >= jumped_at_ms_ ? wall_jump_ms_ : 0;
    return static_cast<std::uint64_t>(epoch_ns_ + units(time_ms + jump_ms));
  }

  Times times_of(const Work& work) {
    const int ordinal = ++operations_;
    if (ordinal == wall_jump_at_) jumped_at_ms_ = now_ms();
    const bool skewed = ordinal >= skew_from_ && ordinal <= skew_to_;
    const auto skew = static_cast<std::uint64_t>(units(skewed ? skew_ms_ : 0));
    const std::uint64_t start = stamp(work.begin_ms) + skew;
    const std::uint64_t end = start + static_cast<std::uint64_t>(units(work.kernel.ms));
    if (untimed_every_ == 0 || ordinal % untimed_every_ != 0) return {start, end};
    Note("untimed").number("operation", ordinal);
    const Times faults[] = {{0, 0}, {0, end}, {start, 0}, {end, start}};
    return faults[ordinal / untimed_every_ % 4];
  }

 private:
  static constexpr double kNever = std::numeric_limits<double>::max();

  std::int64_t units(double ms) const { return static_cast<std::int64_t>(ms * 1e6 * units_per_ns_); }

  const double units_per_ns_ = setting("UNITS_PER_NS", 1);
  const std::int64_t epoch_ns_ = std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count() -
                                 static_cast<std::int64_t>(now_ms() * 1e6);
  const double skew_ms_ = setting("SKEW_MS");
  const double skew_from_ = setting("SKEW_FROM");
  const double skew_to_ = setting("SKEW_TO", kNever);
  const int untimed_every_ = static_cast<int>(setting("UNTIMED_EVERY"));
  const double wall_jump_ms_ = setting("WALL_JUMP_MS");
  const int wall_jump_at_ = static_cast<int>(setting("WALL_JUMP_AT"));
  std::atomic<double> jumped_at_ms_{kNever};
  std::atomic<int> operations_{0};
};

}  // namespace standin
