// Lets stepprof's threads wait for each other, always with a time limit.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stepprof/detail/base/types.hpp>

namespace stepprof::detail::os {
inline namespace STEPPROF_DETAIL_BACKEND {

// A limit on waiting, in real time.
class Deadline {
 public:
  explicit Deadline(Nanos limit_ns) : at_(std::chrono::steady_clock::now() + std::chrono::nanoseconds(limit_ns)) {}

  Nanos left_ns() const {
    return std::max<Nanos>(0, std::chrono::nanoseconds(at_ - std::chrono::steady_clock::now()).count());
  }

 private:
  std::chrono::steady_clock::time_point at_;
};

// A flag that is set once, and that other threads can wait for.
class Flag {
 public:
  void set() {
    {
      const std::lock_guard<std::mutex> lock(mutex_);
      is_set_ = true;
    }
    changed_.notify_all();
  }

  bool is_set() const noexcept { return is_set_; }

  // Returns true if the flag was set within the limit.
  bool wait(Nanos limit_ns) {
    std::unique_lock<std::mutex> lock(mutex_);
    return changed_.wait_for(lock, std::chrono::nanoseconds(limit_ns), [this] { return is_set(); });
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> is_set_{false};
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
