// Keeps stepprof's arithmetic out of the program's floating-point environment.
#pragma once

#include <cfenv>
#include <stepprof/detail/base/types.hpp>

namespace stepprof::detail::os {
inline namespace STEPPROF_DETAIL_BACKEND {

// While this lives, no floating-point exception traps on the calling thread. Afterwards, the thread's traps and its
// exception flags are as they were before.
class QuietFloats {
 public:
  QuietFloats(const QuietFloats&) = delete;
  QuietFloats& operator=(const QuietFloats&) = delete;

  // Returns `value` in a way that keeps the compiler from computing with it before this object was made.
  template <class Number>
  STEPPROF_DETAIL_HOT Number hold(Number value) const noexcept {
    __asm__ __volatile__("" : "+m"(value));
    return value;
  }

#if defined(__x86_64__)
  // feholdexcept() would also save the x87 unit, which stepprof does not use, and cost more than a whole step marker.
  STEPPROF_DETAIL_HOT QuietFloats() noexcept {
    if (STEPPROF_DETAIL_UNLIKELY((saved_ & kAllMasked) != kAllMasked)) write(saved_ | kAllMasked);
  }

  STEPPROF_DETAIL_HOT ~QuietFloats() {
    if (STEPPROF_DETAIL_UNLIKELY(read() != saved_)) write(saved_);
  }

 private:
  static constexpr std::uint32_t kAllMasked = 0x1f80;

  STEPPROF_DETAIL_HOT static std::uint32_t read() noexcept {
    std::uint32_t status;
    __asm__ __volatile__("stmxcsr %0" : "=m"(status) : : "memory");
    return status;
  }

  STEPPROF_DETAIL_HOT static void write(std::uint32_t status) noexcept {
    __asm__ __volatile__("ldmxcsr %0" : : "m"(status) : "memory");
  }

  const std::uint32_t saved_ = read();
#else
  QuietFloats() noexcept { std::feholdexcept(&saved_); }
  ~QuietFloats() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_;
#endif
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
