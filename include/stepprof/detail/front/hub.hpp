// The one object that all modules of a process share, and each module's way to it.
//
// The modules may come from different releases, compilers and standard libraries. So what they share (Hub, Backend,
// ThreadLink, ThreadState, StepFrame, Site and the records) is plain data, and no released field ever moves.
#pragma once

#include <atomic>
#include <cstdlib>
#include <new>
#include <stepprof/detail/front/misuse_flags.hpp>
#include <stepprof/detail/front/thread_state.hpp>
#include <stepprof/detail/os/clock.hpp>
#include <stepprof/detail/os/modules.hpp>

namespace stepprof::detail {

// Bits of Hub::gate.
using Gate = std::uint8_t;
inline constexpr Gate kTracking = 1;        // Steps are being counted, so input, waits, asides and counts matter.
inline constexpr Gate kRecording = 2;       // A capture is open.
inline constexpr Gate kMonotonicClock = 4;  // Ticks are nanoseconds, because the cycle counter is unfit.
inline constexpr Gate kNvtx = 8;            // A tool listens to NVTX ranges.
inline constexpr Gate kLongTable = 16;      // The installed Backend has the entries that were appended to it.
inline constexpr Gate kSlowPath = kMonotonicClock | kNvtx;

// A module's copy of Options or Result may come from another standard library, so only plain types cross over.
struct TextView {
  const char* data;
  std::size_t size;
};

struct ResultSink {
  void* result;
  void (*set_error)(void* result, TextView error);
  void (*add_file)(void* result, TextView path);
};

enum class StepEdge : std::uint8_t {
  kBegin,
  kEnd,
  kEndByNext,  // begin_step() ended the step before it, so that step also held whatever lay between the two.
};

// Called on the marker's thread, just before the marker takes effect.
using StepWatcher = void (*)(StepEdge edge, std::int64_t label) noexcept;

// The back end, as offered by the first module to mark a step or call start(). Modules with only scopes have none.
struct Backend {
  void (*pin_modules)() noexcept;
  ThreadState* (*attach_thread)(ThreadLink& link) noexcept;
  void (*add_count)(const Site& site, double amount) noexcept;
  // A null frame means the thread's callback step.
  void (*open_step)(ThreadLink& link, StepFrame* frame, const Site& site, std::int64_t label) noexcept;
  void (*close_step)(ThreadLink& link, StepFrame* frame, StepOutcome outcome) noexcept;
  void (*start)(const TextView* settings, const ResultSink& sink) noexcept;
  void (*stop)(const ResultSink& sink) noexcept;
  void (*push_nvtx)(TextView name) noexcept;
  void (*pop_nvtx)() noexcept;

  // Only under kLongTable.
  void (*start_counted)(const TextView* settings, std::size_t count, const ResultSink& sink) noexcept;
  Ticks (*read_cpu_clock)(ThreadState& thread) noexcept;
  void (*end_elsewhere)(ThreadState& origin, Kind kind, std::uint8_t open_slot, Ticks begin, Ticks end) noexcept;
  void (*note_missed_pop)(TextView name, std::int64_t step) noexcept;
  void (*watch_steps)(StepWatcher watcher) noexcept;
  void (*set_curve)(const Site& site, double value) noexcept;
};

// How many settings Backend::start reads.
inline constexpr std::size_t kFirstSettings = 9;

// What the receiver behind `stepprof run` adds to a profile. Any thread may call; the texts are never freed.
struct Receiver {
  const char* (*thread_name)(std::uint32_t os_id) noexcept;  // Null if NVTX gave none.
  const char* (*notice)() noexcept;                          // A banner, or null.
};

struct Pools;

struct Hub {
  static constexpr std::uint32_t kHasPools = 0x6c6f6f70;

  bool shared = false;
  std::atomic<Gate> gate{0};
  std::uint32_t mark = kHasPools;  // Padding in the first release, whose hub ends before `pools`.
  std::atomic<Ticks> input_join_gap{0};
  std::atomic<const Backend*> backend{nullptr};
  std::atomic<std::int64_t> next_range_label{0};
  std::atomic<std::uint32_t> misuses{0};  // A bit for each Misuse, until a session ends.
  std::atomic<const Receiver*> receiver{nullptr};
  std::atomic<bool> steps_are_ranges{false};
  std::atomic<Pools*> pools{nullptr};
};

// Stands in until the module has been bound, so that the hot path needs no test for null.
STEPPROF_DETAIL_LOCAL inline Hub unbound_hub;

// NOLINTNEXTLINE(misc-definitions-in-headers): it is inline; the check is misled by the assembler name.
STEPPROF_DETAIL_LOCAL
__attribute__((used)) inline os::ModuleSlot module_slot __asm__(STEPPROF_DETAIL_SLOT_SYMBOL){&unbound_hub};

// The default TLS model: initial-exec is barely faster, and can make dlopen fail.
STEPPROF_DETAIL_LOCAL inline thread_local ThreadLink thread_link{};

STEPPROF_DETAIL_HOT Hub& hub() noexcept { return *static_cast<Hub*>(module_slot.load(std::memory_order_relaxed)); }

STEPPROF_DETAIL_HOT Gate gate() noexcept { return hub().gate.load(std::memory_order_relaxed); }

// Where the hub has no room for them, each module keeps pools of its own.
STEPPROF_DETAIL_HOT std::atomic<Pools*>& pools_slot() noexcept {
  Hub& shared = hub();
  return (shared.mark == Hub::kHasPools ? shared : unbound_hub).pools;
}

STEPPROF_DETAIL_HOT Ticks read_ticks(Gate bits) noexcept {
  if (STEPPROF_DETAIL_UNLIKELY((bits & kMonotonicClock) != 0)) return static_cast<Ticks>(os::monotonic_ns());
  return os::cycle_counter();
}

STEPPROF_DETAIL_HOT void start_with(const Backend& backend, const TextView* settings, std::size_t count,
                                    const ResultSink& sink) noexcept {
  (gate() & kLongTable) != 0 ? backend.start_counted(settings, count, sink) : backend.start(settings, sink);
}

STEPPROF_DETAIL_COLD void note_misuse(Hub& in_hub, Misuse misuse) noexcept {
  const std::uint32_t bit = 1U << index_of(misuse);
  if ((in_hub.misuses.load(std::memory_order_relaxed) & bit) == 0)
    in_hub.misuses.fetch_or(bit, std::memory_order_relaxed);
}

STEPPROF_DETAIL_HOT void note_misuse(Misuse misuse) noexcept { note_misuse(hub(), misuse); }

// Joins the hub of the modules loaded earlier, or makes it. Doing so at load, ahead of the module's static objects,
// leaves no race, since the loader runs one module's constructors at a time, and no walk for a forked child to hang in.
STEPPROF_DETAIL_LOCAL __attribute__((constructor(101), used, noinline)) inline void bind_module() noexcept {
  if (hub().shared) return;
  // A module that is loaded but not yet bound still points at its own stand-in, which is not marked as shared.
  const auto is_shared = [](void* candidate) { return static_cast<Hub*>(candidate)->shared; };
  // On the heap, because the module that makes it may be unloaded.
  const auto make = []() -> void* {
    void* memory = std::malloc(sizeof(Hub));
    return memory != nullptr ? new (memory) Hub{true} : nullptr;
  };
  void* found = os::find_or_make_shared(module_slot, is_shared, make);
  if (found == nullptr) return;
  module_slot.store(found, std::memory_order_release);
  // Other modules' constructors may have called this one's allocator already.
  Pools* none = nullptr;
  pools_slot().compare_exchange_strong(none, unbound_hub.pools.load());
  if (const Backend* backend = hub().backend.load()) backend->pin_modules();
}

STEPPROF_DETAIL_COLD ThreadState* attach_this_thread() noexcept {
  const Backend* backend = hub().backend.load(std::memory_order_acquire);
  return backend != nullptr ? backend->attach_thread(thread_link) : nullptr;
}

// Null only if the thread's state could not be allocated.
STEPPROF_DETAIL_HOT ThreadState* this_thread() noexcept {
  ThreadState* state = thread_link.state;
  return STEPPROF_DETAIL_UNLIKELY(state == nullptr) ? attach_this_thread() : state;
}

}  // namespace stepprof::detail
