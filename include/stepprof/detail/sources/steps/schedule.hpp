// Decides when captures open and close. The caller tells it the steps and the time, and it answers with a bit for each
// window.
#pragma once

#include <algorithm>
#include <array>
#include <stepprof/detail/recorder/config/plan.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// The plan's windows come first, in order.
using WindowMask = std::uint32_t;
inline constexpr std::size_t kTriggerWindow = kMaxWindows;
// This window serves last: and slow:, and never closes.
inline constexpr WindowMask kRecentSteps = WindowMask{1} << (kTriggerWindow + 1);
// This bit is set for a block of steps that StepSampling has chosen. It is no capture, and the schedule never sets it.
inline constexpr WindowMask kSampledSteps = kRecentSteps << 1U;

constexpr WindowMask bit_of(std::size_t window) noexcept { return WindowMask{1} << window; }

class Schedule {
 public:
  // `auto` needs both enough steps and enough time, because a full prefetch queue hides a slow loader at first.
  static constexpr std::int64_t kAutoSteps = 100;
  static constexpr Nanos kAutoTime = 10 * kSecond;
  // The default plan captures again from step 1,000, 10,000 and so on, if the job is this old by then. Ranks agree on
  // those steps without a word, and the names of their runs sort by age, so that XProf opens the latest.
  static constexpr std::int64_t kFirstLaterStep = 1000;
  static constexpr Nanos kLaterCaptureAge = 30 * kSecond;

  Schedule(const Plan& plan, std::int64_t max_steps) noexcept
      : max_steps_(max_steps), repeats_auto_(plan.is_default()), open_(plan.keeps_recent_steps() ? kRecentSteps : 0) {
    for (const Window& window : plan.windows) set(used_count_, window);
    advance(0, 0);
  }

  WindowMask open() const noexcept { return open_; }

  // Returns true if no window is open or about to open, as for most steps of a long job.
  bool is_idle(std::int64_t seen) const noexcept { return open_ == 0 && !is_about_to_open(seen); }

  // A window's first step can queue behind GPU work of the step before, so sources start this much earlier.
  bool is_about_to_open(std::int64_t seen) const noexcept { return seen + 2 >= next_opening_; }

  // Call this as the `seen`th step ends. It ends the windows in `end_now` early, and returns the windows that closed. A
  // periodic one may have opened again.
  WindowMask advance(std::int64_t seen, Nanos elapsed_ns, WindowMask end_now = 0) noexcept {
    WindowMask closed = 0;
    next_opening_ = kNever;
    for (std::size_t i = 0; i < used_count_; ++i) {
      const WindowMask bit = bit_of(used_[i]);
      Slot& slot = slots_[used_[i]];
      Window& window = slot.window;
      const bool auto_is_done =
          window.is_auto && seen - slot.opened_at >= kAutoSteps && elapsed_ns - slot.opened_ns >= kAutoTime;
      if ((open_ & bit) != 0 &&
          (seen >= window.end || seen - slot.opened_at >= max_steps_ || auto_is_done || (end_now & bit) != 0)) {
        open_ &= ~bit;
        closed |= bit;
        window.first = window.period > 0 ? window.first + window.period : kNever;
        window.end += window.period;
        if (window.is_auto && repeats_auto_) window = later_window(seen);
      }
      if (window.is_auto && window.first > 0 && seen + 2 >= window.first && elapsed_ns < kLaterCaptureAge)
        window = later_window(window.first);
      if ((open_ & bit) == 0 && seen >= window.first && seen < window.end) {
        open_ |= bit;
        slot.opened_at = seen;
        slot.opened_ns = elapsed_ns;
      }
      if (seen < window.end) next_opening_ = std::min(next_opening_, window.first);
    }
    return closed;
  }

  // Replaces the window of the previous trigger, which must have closed.
  void trigger(std::int64_t first, std::int64_t end) noexcept { set(kTriggerWindow, {first, end}); }

  // Lets open windows finish, and opens no more.
  void cancel_future_windows() noexcept {
    repeats_auto_ = false;
    for (std::size_t i = 0; i < used_count_; ++i) {
      Window& window = slots_[used_[i]].window;
      window.period = 0;
      if ((open_ & bit_of(used_[i])) == 0) window.first = kNever;
    }
  }

  // Returns the windows, as they were first asked for, that held none of the job's `seen` steps.
  Vector<Window> never_reached(std::int64_t seen) const {
    Vector<Window> missed;
    for (std::size_t i = 0; i < used_count_; ++i) {
      const Window& asked = slots_[used_[i]].asked;
      if (asked.first > 0 && asked.first >= seen) missed.push_back(asked);
    }
    return missed;
  }

 private:
  struct Slot {
    Window asked;
    Window window{kNever, kNever};
    std::int64_t opened_at = 0;
    Nanos opened_ns = 0;
  };

  // Returns the default plan's first window that begins after step `seen`.
  static Window later_window(std::int64_t seen) noexcept {
    std::int64_t first = kFirstLaterStep;
    while (first <= seen) first *= 10;
    return {first, first + kAutoWindow.end, 0, true};
  }

  void set(std::size_t index, const Window& window) noexcept {
    slots_[index] = {window, window};
    next_opening_ = 0;
    if (used_count_ == 0 || used_[used_count_ - 1] != index) used_[used_count_++] = index;
  }

  std::array<Slot, kMaxWindows + 1> slots_{};
  // The indices of the windows in use, so that a step pays only for those.
  std::array<std::size_t, kMaxWindows + 1> used_{};
  std::size_t used_count_ = 0;
  std::int64_t max_steps_;
  bool repeats_auto_;
  std::int64_t next_opening_ = 0;
  WindowMask open_;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
