// All that the tracer needs of a vendor's driver and tracing library. cupti/ holds NVIDIA's.
#pragma once

#include <stepprof/detail/sources/gpu/operations.hpp>

namespace stepprof::detail::gpu {
inline namespace STEPPROF_DETAIL_BACKEND {

// What a session asks for.
struct Request {
  bool is_allowed = false;
  bool is_by_default = false;  // Nobody chose the steps to capture, so no risk is worth taking.
  bool detaches = false;
  String library;  // Empty to search for it.
  std::size_t max_bytes = 0;

  std::size_t max_operations() const noexcept { return max_bytes / sizeof(Operation); }
};

// Operations as they come: in no order, and on the platform's clock.
struct RawBatch {
  Vector<Operation> operations;
  std::uint64_t dropped = 0;     // For stepprof's memory cap.
  std::uint64_t lost = 0;        // By the platform itself.
  Ticks held_since = ~Ticks{0};  // Operations that were launched since may still be held back.
  Findings warnings;
};

// How far the program has taken the driver. A start that failed counts as one.
enum class DriverState : std::uint8_t { kAbsent, kLoaded, kStarted };

// One thread at a time uses it, but for is_loaded(), lack_of_driver(), hang(), wait_for_devices() and exiting().
class Platform {
 public:
  // Whether the program has loaded the driver. This asks the driver nothing.
  virtual bool is_loaded() = 0;
  // This asks the driver, if there is one.
  virtual DriverState driver_state() = 0;
  // The cause and its remedy if the program wants a GPU and the machine has no driver, else nothing.
  virtual String lack_of_driver() = 0;

  // Begins to trace, or returns a cause and its remedy. All that follows needs a successful attach().
  virtual String attach(const Request& request) = 0;
  virtual std::uint64_t now() = 0;
  // Releases the operations that have finished. It never waits for a GPU, but it may hang.
  virtual void flush() = 0;
  // What was due before `expired_before` need not count as held back.
  virtual RawBatch take(Ticks expired_before) = 0;
  // Why tracing has ended for good, or nothing.
  virtual String fatal_error() = 0;
  // What to say once it has not answered for 4 s.
  virtual Finding hang() const = 0;
  // For the work launched so far. It may never return, and it breaks a graph that the program is capturing.
  virtual void wait_for_devices() = 0;
  // Ends the tracing and releases every operation. Work that has not finished loses its times.
  virtual void stop() = 0;
  // After the last take(). Another tool may attach from here on.
  virtual void release() = 0;
  virtual void exiting() = 0;

 protected:
  ~Platform() = default;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::gpu
