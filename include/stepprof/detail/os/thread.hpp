// The program's threads as the system knows them, and stepprof's own.
#pragma once

#if defined(_WIN32)
#include <stepprof/detail/os/windows/thread.hpp>
#else
#include <stepprof/detail/os/posix/thread.hpp>
#endif

#include <pthread.h>

#include <ctime>
#include <functional>
#include <memory>
#include <utility>

namespace stepprof::detail::os {

struct ThreadName {
  char text[64] = {};
};

inline ThreadName this_thread_name() noexcept {
  ThreadName name;
  ::pthread_getname_np(::pthread_self(), name.text, sizeof(name.text));
  return name;
}

inline void sleep_for(Nanos duration) noexcept {
  const timespec time{static_cast<std::time_t>(duration / kSecond), static_cast<long>(duration % kSecond)};
  ::nanosleep(&time, nullptr);
}

// One pointer for each thread. on_exit gets it after the thread's thread_local objects have been destroyed.
class ThreadKey {
 public:
  explicit ThreadKey(void (*on_exit)(void*)) noexcept : valid_(::pthread_key_create(&key_, on_exit) == 0) {}

  void* get() const noexcept { return valid_ ? ::pthread_getspecific(key_) : nullptr; }
  bool set(void* value) const noexcept { return valid_ && ::pthread_setspecific(key_, value) == 0; }

 private:
  pthread_key_t key_{};
  bool valid_;
};

// Takes none of the program's signals, and neither its CPU pinning nor its real-time priority. Detached unless joined.
class BackgroundThread {
 public:
  BackgroundThread() = default;
  BackgroundThread(const BackgroundThread&) = delete;
  BackgroundThread& operator=(const BackgroundThread&) = delete;
  ~BackgroundThread() { detach(); }

  // Returns an errno value. `name` has at most 15 bytes.
  int start(const char* name, std::function<void()> body) {
    auto task = std::make_unique<Task>(Task{name, std::move(body)});
    const int error = start_unobtrusive_thread(handle_, &run, task.get());
    if (error != 0) return error;
    static_cast<void>(task.release());
    joinable_ = true;

    return 0;
  }

  void detach() noexcept {
    if (std::exchange(joinable_, false)) ::pthread_detach(handle_);
  }

  void join() noexcept {
    if (std::exchange(joinable_, false)) ::pthread_join(handle_, nullptr);
  }

 private:
  struct Task {
    const char* name;
    std::function<void()> body;
  };

  static void* run(void* argument) {
    const std::unique_ptr<Task> task(static_cast<Task*>(argument));
    name_this_thread(task->name);
    task->body();
    return nullptr;
  }

  pthread_t handle_{};
  bool joinable_ = false;
};

}  // namespace stepprof::detail::os
