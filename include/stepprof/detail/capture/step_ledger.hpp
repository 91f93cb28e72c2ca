// What happens, on the training thread, as a step ends: it is counted, and windows open and close on the spot.
#pragma once

#include <atomic>
#include <cstring>
#include <stepprof/detail/capture/job_statistics.hpp>
#include <stepprof/detail/capture/schedule.hpp>
#include <stepprof/detail/capture/sources.hpp>
#include <utility>

namespace stepprof::detail {

// As a trigger's first step: the next one, whichever that is.
inline constexpr std::int64_t kAtOnce = 0;

// How the training thread and stepprof's own threads talk without waiting for each other.
struct StepSignals {
  // Written by the training thread.
  std::atomic<std::int64_t> seen{0};
  std::atomic<Ticks> last_end{0};

  // Taken by the training thread at the end of a step.
  alignas(64) std::atomic<bool> has_request{false};
  std::atomic<WindowMask> end_now{0};
  std::atomic<bool> cancel_future_windows{false};
  std::atomic<std::int64_t> trigger_first{kAtOnce};
  std::atomic<std::int64_t> trigger_steps{0};  // Written last; 0 once taken.

  // Taken by the collector: save the recent steps once this many have been seen.
  std::atomic<std::int64_t> save_recent_at{kNever};

  void announce() noexcept { has_request.store(true, std::memory_order_release); }
};

// Used under the step tracker's lock.
class StepLedger {
 public:
  StepLedger(Sources& sources, const Settings& settings, StepSignals& signals) noexcept
      : sources_(sources), signals_(signals), schedule_(settings.plan, settings.limits.steps()) {}

  const Schedule& schedule() const noexcept { return schedule_; }
  JobStatistics& statistics() noexcept { return statistics_; }

  void begin(Ticks now, bool sends_nvtx) noexcept {
    sends_nvtx_ = sends_nvtx;
    signals_.last_end.store(now, std::memory_order_relaxed);
    double stale[kMaxCounts];
    sources_.counts.take(stale);
    set_gate();
  }

  // Fills in the step's index and the schedule's state.
  STEPPROF_DETAIL_HOT void add(StepRecord& step) noexcept {
    double counts[kMaxCounts];
    const std::size_t count_size = sources_.counts.take(counts);
    step.index = statistics_.steps();
    statistics_.add(step, counts, count_size);
    // `auto` counts its time from here: ranks that start apart all share this moment.
    if (step.index == 0) first_step_end_ = step.end;
    signals_.last_end.store(step.end, std::memory_order_relaxed);
    signals_.seen.store(step.index + 1, std::memory_order_relaxed);
    if (!schedule_.is_idle(step.index + 1) || unsent_closes_ != 0 ||
        signals_.has_request.load(std::memory_order_relaxed)) {
      follow_schedule(step, counts, count_size);
    }
  }

 private:
  __attribute__((noinline)) void follow_schedule(StepRecord& step, const double* counts,
                                                 std::size_t count_size) noexcept {
    const WindowMask open_before = schedule_.open();
    const WindowMask end_now = signals_.has_request.load(std::memory_order_relaxed) ? take_requests() : 0;
    unsent_closes_ |=
        schedule_.advance(step.index + 1, sources_.timebase.to_nanos(step.end - first_step_end_), end_now);
    if ((open_before | unsent_closes_ | schedule_.open()) == 0) return;
    // Before the gate opens, so that the collector hears of a window before any of its scopes.
    send(step, counts, count_size);
    if (open_before != schedule_.open()) set_gate();
  }

  void set_gate() noexcept {
    sources_.gpu.want(schedule_.open() != 0);
    // A tool gets every scope, whichever steps are captured.
    const Gate recording = sends_nvtx_ ? kRecording | kNvtx : schedule_.open() != 0 ? kRecording : 0;
    sources_.hub.gate.store(sources_.timebase.clock_bit() | kTracking | recording, std::memory_order_release);
  }

  WindowMask take_requests() noexcept {
    signals_.has_request.exchange(false, std::memory_order_acquire);
    // A trigger waits while the previous one's window is open.
    if ((schedule_.open() & bit_of(kTriggerWindow)) != 0) {
      if (signals_.trigger_steps.load(std::memory_order_relaxed) != 0) signals_.announce();
    } else if (const std::int64_t steps = signals_.trigger_steps.exchange(0, std::memory_order_acquire)) {
      const std::int64_t asked = signals_.trigger_first.load(std::memory_order_relaxed);
      const std::int64_t first = asked == kAtOnce ? statistics_.steps() : asked;
      schedule_.trigger(first, first + steps);
    }
    if (signals_.cancel_future_windows.load(std::memory_order_relaxed)) schedule_.cancel_future_windows();
    return signals_.end_now.exchange(0, std::memory_order_relaxed);
  }

  void send(StepRecord& step, const double* counts, std::size_t count_size) noexcept {
    const std::size_t size = kStepRecordWords + count_size;
    Word* record = sources_.steps.reserve(size);
    if (record == nullptr) return;
    step.header = record_header(RecordType::kStep, Kind::kCompute, size);
    step.closed = std::exchange(unsent_closes_, 0);
    step.open_after = schedule_.open();
    std::memcpy(record, &step, sizeof(step));
    std::memcpy(record + kStepRecordWords, counts, count_size * sizeof(Word));
    sources_.steps.commit(record + size);
  }

  Sources& sources_;
  StepSignals& signals_;
  Schedule schedule_;
  WindowMask unsent_closes_ = 0;
  Ticks first_step_end_ = 0;
  bool sends_nvtx_ = false;
  JobStatistics statistics_;
};

}  // namespace stepprof::detail
