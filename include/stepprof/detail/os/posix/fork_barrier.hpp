// Keeps fork() out of calls that take a lock of the C library's, which a child would inherit and never get back: the
// loader's, in a walk of the loaded modules, and the time zone's.
#pragma once

#include <pthread.h>

#include <atomic>
#include <mutex>
#include <stepprof/detail/base/types.hpp>

namespace stepprof::detail::os {
inline namespace STEPPROF_DETAIL_BACKEND {

// fork() waits while this mutex is held.
inline std::mutex& fork_barrier() noexcept {
  static std::mutex mutex;
  // A static's initialiser cannot do this, because its guard is one more lock that a child could inherit.
  static std::atomic<bool> is_registered{false};
  if (!is_registered.exchange(true))
    ::pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
  return mutex;
}

// Calls work(), which must not throw, while no thread can fork.
template <class Work>
void without_fork(Work work) {
  const std::lock_guard<std::mutex> lock(fork_barrier());
  work();
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
