// Tells whether a thread gets and loses its core so often that a perf event would slow it down.
#pragma once

#include <stepprof/detail/os/machine_use.hpp>

namespace stepprof::detail::stacks {
inline namespace STEPPROF_DETAIL_BACKEND {

class SwitchRate {
 public:
  // Call this in each round in which the thread has run. It reads /proc in the first few, and then less often.
  bool is_high(std::uint32_t thread, Nanos now_ns) {
    if (now_ns < next_reading_ns_) return is_high_;
    const std::int64_t turns = os::scheduler_counts_of_thread(thread).turns;
    if (read_ns_ == 0) first_read_ns_ = now_ns;
    // The rate has to fall well below the limit, so that a thread near it does not change sides in each round.
    if (read_ns_ != 0) is_high_ = (turns - turns_) * kShortestTurn * (is_high_ ? 2 : 1) > now_ns - read_ns_;
    turns_ = turns;
    read_ns_ = now_ns;
    next_reading_ns_ = now_ns + std::min((now_ns - first_read_ns_) / 4, kSecond);
    return is_high_;
  }

 private:
  // With one turn on a core in this time, a perf event costs the thread about 1%.
  static constexpr Nanos kShortestTurn = 300 * kMicrosecond;

  std::int64_t turns_ = 0;
  Nanos first_read_ns_ = 0;
  Nanos read_ns_ = 0;
  Nanos next_reading_ns_ = 0;
  bool is_high_ = false;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::stacks
