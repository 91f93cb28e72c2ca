// A thread's running totals of time off the CPU, blocked or waiting for a core, for each phase. A step's share is the
// difference of two readings. The caller tells it what the clocks say.
#pragma once

#include <algorithm>
#include <array>
#include <stepprof/detail/base/types.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

struct OffCpuTotals {
  std::array<Ticks, kKindCount> all{};
  std::array<Ticks, kKindCount> runnable{};  // The part of that time in which the thread waited for a core.
};

class OffCpuClock {
 public:
  const OffCpuTotals& totals() const noexcept { return totals_; }

  // `elapsed` has passed since the previous call, ending in `phase`, and the thread ran for `ran` of it.
  // waited(off) is how much of `off`, its time off the CPU since the previous call of waited(), it waited for a core.
  // It costs several system calls, so it is put off until the thread has been off the CPU for `worth_asking`, or
  // for up to 50 times as long while the answers are small.
  template <class Waited>
  void advance(Kind phase, std::int64_t elapsed, std::int64_t ran, std::int64_t worth_asking, Waited waited) noexcept {
    // The two clocks are not read at one instant, so the CPU time can exceed the elapsed time. The excess is carried
    // over.
    const std::int64_t off = std::max<std::int64_t>(elapsed - ran - overrun_, 0);
    overrun_ += ran + off - elapsed;
    unexplained_ += off;
    if (unexplained_ >= worth_asking * patience_) {
      const std::int64_t wait = waited(unexplained_);
      unspent_wait_ = std::min(unspent_wait_ + wait, unexplained_ + worth_asking);
      patience_ = wait < unexplained_ / 8 ? std::min<std::int64_t>(2 * patience_, 50) : 1;
      unexplained_ = 0;
    }
    const std::int64_t runnable = std::min(off, unspent_wait_);
    unspent_wait_ -= runnable;
    totals_.all[index_of(phase)] += static_cast<Ticks>(off);
    totals_.runnable[index_of(phase)] += static_cast<Ticks>(runnable);
  }

 private:
  OffCpuTotals totals_;
  std::int64_t overrun_ = 0;
  std::int64_t patience_ = 1;
  std::int64_t unexplained_ = 0;  // Time off the CPU since waited() was called.
  // Run-queue time that the kernel has reported, but that is not yet charged to a phase.
  std::int64_t unspent_wait_ = 0;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
