// Decides which step markers are steps. The others, such as an epoch's around its batches, become plain scopes.
#pragma once

#include <algorithm>
#include <atomic>
#include <stepprof/detail/capture/step_ledger.hpp>

namespace stepprof::detail {

class StepTracker {
 public:
  explicit StepTracker(Sources& sources) noexcept : sources_(sources) {}

  STEPPROF_DETAIL_HOT void open(RecordedThread& thread, StepFrame& frame, const Site& site, std::int64_t label,
                                bool in_aside) noexcept {
    const Gate bits = sources_.hub.gate.load(std::memory_order_acquire);
    frame.sent_to_nvtx = (bits & kNvtx) != 0;
    if (STEPPROF_DETAIL_UNLIKELY(frame.sent_to_nvtx))
      frame.nvtx_range = sources_.nvtx.begin_step(label, &frame != &thread.callback_step);
    const Ticks now = sources_.timebase.now();
    frame.thread = &thread;
    frame.site = &site;
    frame.label = label;
    frame.block_begin = now;
    frame.serial = 0;
    frame.recorded = (bits & kRecording) != 0;
    frame.open_slot = frame.recorded ? thread.open_spans.publish(now, &site, label) : OpenSpans::kNone;
    if (in_aside || thread.phases.phase() == Kind::kAside || !claim(thread, now)) return;
    frame.serial = ++thread.steps_begun;
    ++thread.steps_open;
    frame.start = thread.phases.begin_step(now, earliest_.load(std::memory_order_relaxed),
                                           sources_.hub.input_join_gap.load(std::memory_order_relaxed));
  }

  STEPPROF_DETAIL_HOT void close(RecordedThread& thread, StepFrame& frame, StepOutcome outcome) noexcept {
    const Ticks now = sources_.timebase.now();
    if (STEPPROF_DETAIL_UNLIKELY(frame.sent_to_nvtx))
      sources_.nvtx.end_step(frame.nvtx_range, &frame != &thread.callback_step);
    bool is_step = false;
    if (frame.serial != 0) {
      const bool is_innermost = frame.serial == thread.steps_begun;
      if (is_innermost && outcome == StepOutcome::kAbandoned) --thread.steps_begun;
      is_step = is_innermost && outcome == StepOutcome::kFinished && commit(thread, frame, now);
      if (--thread.steps_open == 0) idle_since_.store(now, std::memory_order_relaxed);
    }
    if (!is_step && frame.recorded && outcome != StepOutcome::kAbandoned) {
      Payload<payload_capacity<char[2], std::int64_t>()> number;
      number.add_pairs("n", frame.label);
      thread.push_scope(frame.site, Kind::kCompute, frame.block_begin, now, number);
    }
    thread.open_spans.withdraw(frame.open_slot);
    if (!is_step) frame.serial = 0;
    frame.thread = nullptr;
  }

  void thread_ended(RecordedThread& thread) noexcept {
    if (thread.callback_step.thread != nullptr) close(thread, thread.callback_step, StepOutcome::kCutShort);
    const RecordedThread* expected = &thread;
    owner_.compare_exchange_strong(expected, nullptr, std::memory_order_relaxed);
  }

  // Returns the session's starting time, from which steps go to `ledger`.
  Ticks attach(StepLedger& ledger, bool sends_nvtx) noexcept {
    const bool locked = lock();
    const Ticks now = sources_.timebase.now();
    ledger_ = &ledger;
    earliest_.store(now, std::memory_order_relaxed);
    owner_.store(nullptr, std::memory_order_relaxed);
    ledger.begin(now, sends_nvtx);
    if (locked) unlock();
    return now;
  }

  // Afterwards nothing records, and the ledger is the caller's.
  void detach() noexcept {
    const bool locked = lock();
    ledger_ = nullptr;
    sources_.gpu.want(false);
    sources_.hub.gate.store(sources_.timebase.clock_bit(), std::memory_order_relaxed);
    if (locked) unlock();
  }

  // In a forked child, where the lock's holder may be gone.
  void forked() noexcept { ledger_ = nullptr; }

 private:
  static constexpr Ticks kInStep = ~Ticks{0};

  // Steps belong to one thread until it ends or has had none open for a second. If two threads race here, commit()
  // lets only one of them through.
  bool claim(const RecordedThread& thread, Ticks now) noexcept {
    const RecordedThread* owner = owner_.load(std::memory_order_relaxed);
    if (owner != &thread) {
      const Ticks idle_since = idle_since_.load(std::memory_order_relaxed);
      const bool is_free =
          owner == nullptr || (idle_since != kInStep && sources_.timebase.to_nanos(now - idle_since) >= kSecond);
      if (!is_free || !owner_.compare_exchange_strong(owner, &thread, std::memory_order_relaxed)) {
        note_misuse(Misuse::kStepsOnTwoThreads);
        return false;
      }
    }
    idle_since_.store(kInStep, std::memory_order_relaxed);
    return true;
  }

  // Never waits: the lock is taken only while a session starts or stops, and a step across that belongs to neither.
  STEPPROF_DETAIL_HOT bool commit(RecordedThread& thread, const StepFrame& frame, Ticks now) noexcept {
    const PhaseReading end = thread.phases.cut(now);
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    const Ticks earliest = earliest_.load(std::memory_order_relaxed);
    const bool counts = ledger_ != nullptr && owner_.load(std::memory_order_relaxed) == &thread &&
                        frame.start.at >= earliest && now >= frame.start.at;
    if (counts) {
      const auto spent = [&](Kind kind) { return end.spent[index_of(kind)] - frame.start.spent[index_of(kind)]; };
      StepRecord step;  // The ledger fills in the rest. Zeroing it first would cost a tenth of a step.
      step.begin = frame.start.at;
      step.end = now;
      step.block_begin = frame.block_begin;
      step.label = frame.label;
      step.input = spent(Kind::kInput);
      step.wait = spent(Kind::kWait);
      step.aside = spent(Kind::kAside);
      step.aside_before =
          std::min(frame.start.spent[index_of(Kind::kAside)] - thread.aside_at_last_step, step.begin - earliest);
      step.thread_serial = thread.identity->serial;
      step.thread_os_id = thread.identity->os_id;
      thread.aside_at_last_step = end.spent[index_of(Kind::kAside)];
      earliest_.store(now, std::memory_order_relaxed);
      ledger_->add(step);
    }
    unlock();
    return counts;
  }

  // Gives up after a second: exit() from a signal handler may have interrupted this very thread in commit().
  bool lock() noexcept {
    for (int attempt = 0; attempt < 10000; ++attempt) {
      if (!busy_.exchange(true, std::memory_order_acquire)) return true;
      os::sleep_for(50 * kMicrosecond);
    }
    return false;
  }

  void unlock() noexcept { busy_.store(false, std::memory_order_release); }

  Sources& sources_;
  std::atomic<const RecordedThread*> owner_{nullptr};
  std::atomic<Ticks> idle_since_{0};
  std::atomic<Ticks> earliest_{0};  // The end of the previous step, or the start of the session.
  std::atomic<bool> busy_{false};
  StepLedger* ledger_ = nullptr;  // Under busy_.
};

}  // namespace stepprof::detail
