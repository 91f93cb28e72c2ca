// A thread that keeps a few batches ready.
#pragma once

#include <pthread.h>

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <queue>
#include <stepprof/scope.hpp>
#include <thread>
#include <utility>

#include "batches.hpp"

namespace fashion {

class Prefetcher {
 public:
  // `read_delay` is added to every batch, as slow storage would.
  Prefetcher(Sampler sampler, std::chrono::milliseconds read_delay)
      : sampler_(std::move(sampler)), read_delay_(read_delay), thread_([this] { run(); }) {}

  ~Prefetcher() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    changed_.notify_all();
    thread_.join();
  }

  Batch next() {
    // On the thread that has the steps, input is what the overview page reports.
    STEPPROF_INPUT("wait for batch");
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return !ready_.empty(); });
    Batch batch = std::move(ready_.front());
    ready_.pop();
    changed_.notify_all();
    return batch;
  }

 private:
  static constexpr std::size_t kDepth = 4;

  // Input on this thread shows in the input pipeline analysis, and adds nothing to a step.
  Batch load() {
    if (read_delay_.count() > 0) {
      STEPPROF_INPUT("read from slow storage");
      std::this_thread::sleep_for(read_delay_);
    }
    STEPPROF_INPUT("augment");
    return sampler_.next();
  }

  void run() {
#if defined(__linux__)
    pthread_setname_np(pthread_self(), "prefetch");  // The name of its line in the trace viewer.
#endif
    for (;;) {
      Batch batch = load();
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [this] { return stopping_ || ready_.size() < kDepth; });
      if (stopping_) return;
      ready_.push(std::move(batch));
      changed_.notify_all();
    }
  }

  Sampler sampler_;
  std::chrono::milliseconds read_delay_;
  std::mutex mutex_;  // Guards ready_ and stopping_.
  std::condition_variable changed_;
  std::queue<Batch> ready_;
  bool stopping_ = false;
  std::thread thread_;  // Last, so that it starts with everything else in place.
};

}  // namespace fashion
