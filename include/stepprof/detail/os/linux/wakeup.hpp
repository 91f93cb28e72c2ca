// A word that one thread sleeps on, and that others change without taking a lock.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <ctime>
#include <stepprof/detail/base/types.hpp>

namespace stepprof::detail::os {
inline namespace STEPPROF_DETAIL_BACKEND {

class WakingFlags {
 public:
  std::uint32_t get() const noexcept { return flags_.load(); }

  void set(std::uint32_t flag, bool is_on) noexcept {
    const std::uint32_t before = is_on ? flags_.fetch_or(flag) : flags_.fetch_and(~flag);
    if (((before & flag) != 0) == is_on) return;
    const int error = errno;
    ::syscall(SYS_futex, &flags_, FUTEX_WAKE_PRIVATE, 1);
    errno = error;
  }

  // Sleeps while the word equals `flags`. It may return early.
  void sleep_while(std::uint32_t flags, Nanos limit_ns) noexcept {
    const timespec limit{limit_ns / kSecond, limit_ns % kSecond};
    ::syscall(SYS_futex, &flags_, FUTEX_WAIT_PRIVATE, flags, &limit);
  }

 private:
  std::atomic<std::uint32_t> flags_{0};
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
