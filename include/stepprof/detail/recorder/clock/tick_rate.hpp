// The length of a tick in nanoseconds. One thread sets it, and any thread may read it.
#pragma once

#include <atomic>
#include <stepprof/detail/base/types.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// `duration` may be a difference that wrapped below zero.
inline Nanos ticks_to_nanos(Ticks duration, double ns_per_tick) noexcept {
  return static_cast<Nanos>(static_cast<double>(static_cast<std::int64_t>(duration)) * ns_per_tick);
}

class TickRate {
 public:
  double ns_per_tick() const noexcept { return ns_per_tick_.load(std::memory_order_relaxed); }

  Nanos to_nanos(Ticks duration) const noexcept { return ticks_to_nanos(duration, ns_per_tick()); }

  Ticks to_ticks(Nanos duration) const noexcept {
    return static_cast<Ticks>(static_cast<double>(duration) / ns_per_tick());
  }

 protected:
  void set_ns_per_tick(double nanos) noexcept { ns_per_tick_.store(nanos, std::memory_order_relaxed); }

 private:
  std::atomic<double> ns_per_tick_{1};
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
