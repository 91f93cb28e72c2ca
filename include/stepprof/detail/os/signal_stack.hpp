// A stack for one thread's signal handlers. The kernel puts several KiB on the stack of a thread that it sends a signal
// to, which would overflow the small stack of a fibre.
#pragma once

#if defined(__linux__)
#include <sys/auxv.h>
#include <unistd.h>
#endif

#include <csignal>
#include <stepprof/detail/os/memory.hpp>

namespace stepprof::detail::os {
inline namespace STEPPROF_DETAIL_BACKEND {

class SignalStack {
 public:
  SignalStack() = default;
  SignalStack(const SignalStack&) = delete;
  SignalStack& operator=(const SignalStack&) = delete;

#if defined(__linux__)
  // The thread must be gone.
  ~SignalStack() {
    if (memory_ != nullptr) release_memory(memory_, bytes_);
  }

  // Gives the calling thread this stack, unless the program has given it one.
  void install() noexcept {
    stack_t stack{};
    if (::sigaltstack(nullptr, &stack) != 0 || (stack.ss_flags & SS_DISABLE) == 0) return;
    // The program's own handlers run on it too, if they ask for a signal stack.
    constexpr std::size_t kForHandlers = std::size_t{64} << 10U;
    constexpr unsigned long kSignalFrameBytes = 51;  // AT_MINSIGSTKSZ, which older headers lack.
    const auto guard = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
    bytes_ = guard + kForHandlers + ::getauxval(kSignalFrameBytes);
    memory_ = static_cast<char*>(reserve_memory(bytes_));
    if (memory_ == nullptr) return;
    ::mprotect(memory_, guard, PROT_NONE);
    stack = {memory_ + guard, 0, bytes_ - guard};
    ::sigaltstack(&stack, nullptr);
  }

 private:
  char* memory_ = nullptr;
  std::size_t bytes_ = 0;
#else
  static void install() noexcept {}
#endif
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
