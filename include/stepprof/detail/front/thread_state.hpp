// What one thread records into, shared by all modules.
#pragma once

#include <stepprof/detail/front/open_spans.hpp>
#include <stepprof/detail/front/payload.hpp>
#include <stepprof/detail/front/phase_clock.hpp>
#include <stepprof/detail/front/record_queue.hpp>

namespace stepprof::detail {

struct ThreadState;

// One open step. It lives with whatever opened the step.
struct StepFrame {
  STEPPROF_DETAIL_LOCAL StepFrame() = default;

  ThreadState* thread = nullptr;  // Null while the step is closed, and when steps are ignored.
  const Site* site = nullptr;
  std::int64_t label = 0;
  Ticks block_begin = 0;
  PhaseReading start{};
  std::uint64_t serial = 0;  // 0 if the marker does not count as a step and is shown as a plain scope.
  std::uint8_t open_slot = OpenSpans::kNone;
  bool recorded = false;
  bool sent_to_nvtx = false;
  std::uint64_t nvtx_range = 0;
};

enum class StepOutcome : std::uint8_t {
  kFinished,
  kCutShort,   // Its thread ended first, so it is shown as a plain scope.
  kAbandoned,  // The range had no further element, so it is not shown.
};

struct ThreadState {
  STEPPROF_DETAIL_LOCAL ThreadState(BlockPool& small_pool, BlockPool& large_pool) noexcept
      : queue(small_pool, large_pool), allocations(small_pool, large_pool) {}
  STEPPROF_DETAIL_LOCAL ~ThreadState() = default;

  STEPPROF_DETAIL_HOT void push_scope(const Site* site, Ticks begin, Ticks end) noexcept {
    if (Word* record = queue.reserve(kPlainScopeWords)) {
      record[0] = site_word(site);
      record[1] = begin;
      record[2] = end;
      queue.commit(record + kPlainScopeWords);
    }
  }

  template <std::size_t kCapacity>
  STEPPROF_DETAIL_HOT void push_scope(const Site* site, Kind kind, Ticks begin, Ticks end,
                                      const Payload<kCapacity>& payload) noexcept {
    const std::size_t size = kScopeHeadWords + payload.size();
    if (Word* record = queue.reserve(size)) {
      write_head(record, record_header(RecordType::kScope, kind, size), site, begin, end);
      payload.copy_to(record + kScopeHeadWords);
      queue.commit(record + size);
    }
  }

  STEPPROF_DETAIL_HOT void push_value(const Site* site, Ticks at, double value) noexcept {
    if (Word* record = queue.reserve(kValueWords)) {
      write_head(record, record_header(RecordType::kValue, Kind::kCompute, kValueWords), site, at, at);
      record[kScopeHeadWords] = bit_copy<Word>(value);
      queue.commit(record + kValueWords);
    }
  }

  RecordQueue queue;
  PhaseClock phases;
  OpenSpans open_spans;
  StepFrame callback_step;  // The step that begin_step() opened.

  // A change of phase from this time on reads the thread's CPU clock first.
  Ticks next_cpu_reading = ~Ticks{0};
  bool has_signal_stack = false;
  void* pushed_scopes = nullptr;  // Points to the thread's PushedStack, once C code has pushed a scope.
  // Allocations have a queue of their own, so that they and the scopes have separate caps.
  RecordQueue allocations;

 private:
  STEPPROF_DETAIL_HOT static void write_head(Word* record, Word header, const Site* site, Ticks begin,
                                             Ticks end) noexcept {
    record[0] = header;
    record[1] = begin;
    record[2] = end;
    record[3] = site_word(site);
  }
};

// One module's thread-local view of the thread's state. Nothing points to it, as the module may be unloaded.
struct ThreadLink {
  ThreadState* state;
  // Counts the open asides that began before the recorder started. Step markers inside them are not steps either.
  std::uint32_t untracked_asides;
};

}  // namespace stepprof::detail
