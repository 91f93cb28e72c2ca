// Thread-local storage that needs no loader, and so no allocation in a library that was loaded late.
#pragma once

#include <pthread.h>

#include <stepprof/detail/base/types.hpp>

namespace stepprof::detail::os {
inline namespace STEPPROF_DETAIL_BACKEND {

// Holds one pointer for each thread. on_exit receives it after the thread's thread_local objects have been destroyed.
class ThreadKey {
 public:
  explicit ThreadKey(void (*on_exit)(void*)) noexcept : valid_(::pthread_key_create(&key_, on_exit) == 0) {}

  void* get() const noexcept { return valid_ ? ::pthread_getspecific(key_) : nullptr; }
  bool set(void* value) const noexcept { return valid_ && ::pthread_setspecific(key_, value) == 0; }

 private:
  pthread_key_t key_{};
  bool valid_;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
