// The clock and the threads that the tracer uses, behind an interface so that a test can script both.
#pragma once

#include <cstdlib>
#include <stepprof/detail/os/thread.hpp>
#include <stepprof/detail/recorder/clock/timebase.hpp>

namespace stepprof::detail::gpu {
inline namespace STEPPROF_DETAIL_BACKEND {

class Scheduler {
 public:
  using Task = void (*)(void* context);

  virtual Ticks now() const = 0;
  virtual void sleep(Nanos duration) = 0;
  virtual std::uint32_t this_thread() const = 0;
  // Runs the task on a new thread, which is never joined. Returns 0 or an errno value.
  virtual int start(const char* name, Task task, void* context) = 0;
  // The task runs before every exit handler that is already registered. Call it once.
  virtual void at_exit(Task task, void* context) = 0;

 protected:
  ~Scheduler() = default;
};

class SystemScheduler final : public Scheduler {
 public:
  explicit SystemScheduler(const Timebase& timebase) noexcept : timebase_(timebase) {}

  Ticks now() const override { return timebase_.now(); }
  void sleep(Nanos duration) override { os::sleep_for(duration); }
  std::uint32_t this_thread() const override { return os::this_thread_id(); }

  int start(const char* name, Task task, void* context) override {
    return os::BackgroundThread().start(name, [task, context] { task(context); });
  }

  void at_exit(Task task, void* context) override {
    exit_task = task;
    exit_context = context;
    std::atexit([] { exit_task(exit_context); });
  }

 private:
  // atexit() carries no context.
  static inline Task exit_task = nullptr;
  static inline void* exit_context = nullptr;

  const Timebase& timebase_;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::gpu
