// The program's threads as the system knows them, and stepprof's own.
#pragma once

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <ctime>
#include <functional>
#include <memory>
#include <stepprof/detail/os/files.hpp>
#include <string>
#include <utility>

#if defined(__linux__)
#include <sys/syscall.h>
#endif

namespace stepprof::detail::os {

inline std::uint32_t this_thread_id() noexcept {
#if defined(__linux__)
  return static_cast<std::uint32_t>(::syscall(SYS_gettid));
#else
  return static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(::pthread_self()));
#endif
}

struct ThreadName {
  char text[64] = {};
};

inline ThreadName this_thread_name() noexcept {
  ThreadName name;
  ::pthread_getname_np(::pthread_self(), name.text, sizeof(name.text));
  return name;
}

// Empty if the thread has ended or the system does not say.
inline std::string name_of_thread(std::uint32_t id) {
  std::string name = read_small_file("/proc/self/task/" + std::to_string(id) + "/comm").value_or("");
  if (!name.empty()) name.pop_back();
  return name;
}

// Whether main() has ended with pthread_exit(), and `count` threads are all that is left of the process.
inline bool only_threads_left_are(int count) {
  const std::string status = read_small_file("/proc/self/status").value_or("");
  return status.find("\nState:\tZ") != std::string::npos &&
         status.find("\nThreads:\t" + std::to_string(count + 1) + '\n') != std::string::npos;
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
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before);
    const int error = ::pthread_create(&handle_, nullptr, &run, task.get());
    ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (error != 0) return error;
    static_cast<void>(task.release());
    joinable_ = true;
    unpin();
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
#if defined(__linux__)
    ::pthread_setname_np(::pthread_self(), task->name);
#endif
    task->body();
    return nullptr;
  }

  // Done by the creator: behind a pinned real-time trainer, the new thread would never run to do it.
  void unpin() const noexcept {
#if defined(__linux__)
    cpu_set_t every_cpu;
    std::memset(&every_cpu, 0xff, sizeof(every_cpu));
    ::pthread_setaffinity_np(handle_, sizeof(every_cpu), &every_cpu);
#endif
    const sched_param normal{};
    ::pthread_setschedparam(handle_, SCHED_OTHER, &normal);
  }

  pthread_t handle_{};
  bool joinable_ = false;
};

}  // namespace stepprof::detail::os
