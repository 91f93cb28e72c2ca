// Lets a thread with its own table of descriptors have work done on one that shares the program's: writing to stderr,
// asking the CUDA driver, or ending the process.
#pragma once

#include <condition_variable>
#include <mutex>
#include <stepprof/detail/os/thread.hpp>

namespace stepprof::detail::os {
inline namespace STEPPROF_DETAIL_BACKEND {

class Relay {
 public:
  // There is one in the process. It is never destroyed, because threads may wait on it while the process exits.
  static Relay& get() noexcept {
    alignas(Relay) static unsigned char memory[sizeof(Relay)];
    static auto* const relay = new (memory) Relay;
    return *relay;
  }

  // Calls work(), which must not throw, on a thread that has the program's descriptors, and waits for it.
  template <class Work>
  static void run(Work work) noexcept {
    if (!OwnThreads::with_own_descriptors.contains(this_thread_id())) return work();
    get().hand_over({run_work<Work>, &work});
  }

  // Runs other threads' work until end() has been called with the same flag.
  void serve(const bool& has_ended) noexcept {
    std::unique_lock<std::mutex> lock(mutex_);
    for (;;) {
      changed_.wait(lock, [&] { return waiting_ != nullptr || has_ended; });
      if (has_ended) return;
      Task* task = std::exchange(waiting_, nullptr);
      lock.unlock();
      task->call(task->work);
      lock.lock();
      task->is_done = true;
      changed_.notify_all();
    }
  }

  void end(bool& has_ended) noexcept {
    const std::lock_guard<std::mutex> lock(mutex_);
    has_ended = true;
    changed_.notify_all();
  }

 private:
  struct Task {
    void (*call)(const void* work);
    const void* work;
    bool is_done = false;
  };

  void hand_over(Task task) noexcept {
    std::unique_lock<std::mutex> lock(mutex_);
    changed_.wait(lock, [this] { return waiting_ == nullptr; });
    waiting_ = &task;
    changed_.notify_all();
    changed_.wait(lock, [&task] { return task.is_done; });
  }  // NOLINT(clang-analyzer-core.StackAddressEscape): serve() has taken the task out of waiting_.

  std::mutex mutex_;
  std::condition_variable changed_;
  Task* waiting_ = nullptr;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
