// Implements os/thread.hpp on Windows, together with MinGW's pthreads.
#pragma once

#include <pthread.h>

#include <stepprof/detail/base/containers.hpp>
#include <stepprof/detail/os/windows/api.hpp>

namespace stepprof::detail::os {
inline namespace STEPPROF_DETAIL_BACKEND {

inline std::uint32_t this_thread_id() noexcept { return win32::thread_id(); }
inline String name_of_thread(std::uint32_t) { return {}; }
inline bool only_own_threads_are_left() noexcept { return false; }

class ThreadWatch {
 public:
  ThreadWatch() = default;
  ThreadWatch(const ThreadWatch&) = delete;
  ThreadWatch& operator=(const ThreadWatch&) = delete;
  ~ThreadWatch() { win32::close_handle(thread_); }

  bool can_still_record() const noexcept { return win32::wait_for(thread_, 0) != 0; }

 private:
  win32::Handle thread_ = win32::open_thread(win32::kSynchronize, 0, win32::thread_id());
};

// A new thread inherits neither pinning nor priority here.
inline int start_unobtrusive_thread(pthread_t& handle, void* (*run)(void*), void* argument) noexcept {
  return ::pthread_create(&handle, nullptr, run, argument);
}

inline void name_this_thread(const char*) noexcept {}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
