// Decides when a capture that is still open is saved. The caller tells it the time and what has happened.
#pragma once

#include <algorithm>
#include <stepprof/detail/base/types.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// A save is due soon after the first step, at 1 s, and then whenever the capture's age has doubled or the longest
// interval has passed. A capture with many records waits longer than that interval, so that saving it takes about 0.5%
// of the time.
class SavePolicy {
 public:
  struct Progress {
    Nanos age_ns;
    bool has_step;
    std::uint64_t additions;     // A number that changes whenever a record is added.
    bool has_open_span = false;  // An open span grows even if no record is added.
    std::uint64_t records = 0;   // How many a save would write, or 0 if its cost is to be ignored.
  };

  explicit SavePolicy(Nanos longest_interval_ns) noexcept : longest_interval_ns_(longest_interval_ns) {}

  bool is_due(const Progress& now) const noexcept {
    const bool has_grown = now.additions != additions_saved_ || now.has_open_span;
    return (now.has_step && !saved_a_step_) || (now.age_ns >= next_age_ns_ && has_grown);
  }

  void note_save(const Progress& now) noexcept {
    saved_a_step_ = now.has_step;
    additions_saved_ = now.additions;
    const Nanos interval_ns = std::max(longest_interval_ns_, static_cast<Nanos>(now.records) * kWaitPerRecord);
    if (now.age_ns >= next_age_ns_) next_age_ns_ = now.age_ns + std::min(now.age_ns, interval_ns);
  }

 private:
  // Saving a record takes about 100 ns.
  static constexpr Nanos kWaitPerRecord = 20 * kMicrosecond;

  Nanos longest_interval_ns_;
  Nanos next_age_ns_ = kSecond;
  std::uint64_t additions_saved_ = 0;
  bool saved_a_step_ = false;
};

// Describes a job whose steps have stopped coming. `quiet_ns` is 0 if they have not.
struct Stall {
  Nanos quiet_ns = 0;
  Nanos allowed_ns = 0;  // The longest pause that does not count as a stall.
};

// `usual_ns` is 0 until the job's step time is known. Until then a step may take a minute.
inline Stall stall_after(Nanos quiet_ns, Nanos usual_ns) noexcept {
  const Nanos allowed = usual_ns > 0 ? std::max(3 * kSecond, 10 * usual_ns) : 60 * kSecond;
  return quiet_ns >= allowed ? Stall{quiet_ns, allowed} : Stall{};
}

// A stalled job is saved again and again, because what began as a long aside may turn into a hang.
class StallPolicy {
 public:
  bool is_due(Stall stall) const noexcept { return stall.quiet_ns > next_quiet_ns_; }

  // Call this in every round, after is_due().
  void advance(Stall stall) noexcept {
    if (is_due(stall) || stall.quiet_ns == 0)
      next_quiet_ns_ = stall.quiet_ns + std::max(stall.allowed_ns, stall.quiet_ns / 4);
  }

 private:
  Nanos next_quiet_ns_ = 0;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
