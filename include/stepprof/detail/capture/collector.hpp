// Empties the threads' queues into the open captures, and posts snapshots of them. It never touches the disk, so a
// slow one loses no event.
#pragma once

#include <algorithm>
#include <list>
#include <optional>
#include <stepprof/detail/capture/context.hpp>
#include <stepprof/detail/capture/recent_steps.hpp>
#include <vector>

namespace stepprof::detail {

class Collector {
 public:
  explicit Collector(Context& context) noexcept : context_(context), sources_(context.sources) {}

  void begin(Ticks now, WindowMask open) {
    began_ = now_ = now;
    if ((open & kRecentSteps) != 0) recent_.emplace(context_.meter, context_.settings, now);
    open_windows(open, now, 0);
  }

  // A capture whose last step was read in an earlier round has all its scopes by the end of this one.
  void round() {
    sources_.calibrate();
    const Ticks previous = std::exchange(now_, sources_.timebase.now());
    const Ticks settled = latest_step_end_;
    sources_.gpu.look_for_driver();
    // Open spans first: a scope that ends meanwhile is then seen twice, which decoding mends, rather than never.
    open_spans_ = sources_.threads.open_spans();
    drain(previous);
    save_windows(settled);
    if (recent_) save_recent_steps(settled);
    report_misuse();
  }

  // Until the next round.
  Nanos pause_ns() const noexcept { return pause_ns_; }

  // Nothing has recorded since `end`.
  void finish(Ticks end) {
    sources_.gpu.finish();
    if (!captures_.empty() || recent_) sources_.gpu.explain_absence();
    open_spans_ = sources_.threads.open_spans();
    drain(std::exchange(now_, end));
    for (Capture& capture : captures_) {
      if (capture.is_open()) capture.recording.end_at(end);
      // A window that opened as the job's last step ended was never reached.
      const bool is_empty = capture.first_index > 0 && capture.recording.step_count() == 0 && !is_in_step();
      if (!is_empty) post(capture, true);
    }
    captures_.clear();
    report_misuse();
    if (!recent_) return;
    for (Excerpt& excerpt : recent_->excerpts()) {
      excerpt.range.to = std::min(excerpt.range.to, end);
      post(excerpt, true);
    }
    if (context_.settings.plan.last > 0) post(recent_->last_steps(kRecentKey, Origin::kRecent, end), true);
    recent_.reset();
  }

 private:
  static constexpr std::size_t kMaxUnsavedCaptures = 256;
  // With few records, waking up is all that a round costs, so quiet jobs get fewer rounds.
  static constexpr Nanos kShortestPause = 10 * kMillisecond;
  static constexpr Nanos kLongestPause = 40 * kMillisecond;
  static constexpr std::ptrdiff_t kWordsInQuietRound = 4096;

  struct Capture {
    Capture(Context& context, std::uint64_t new_key, std::size_t of_window, Ticks from, std::int64_t from_index)
        : recording(context.meter, context.settings.limits, from, Recording::WhenFull::kDropNewest),
          key(new_key),
          window(of_window),
          first_index(from_index) {}

    bool is_open() const noexcept { return recording.range().to == TickRange().to; }

    Recording recording;
    std::uint64_t key;
    std::size_t window;
    std::int64_t first_index;
    SaveTimer timer{kForever / 4};
    std::uint64_t additions_saved = 0;
  };

  template <class Visit>
  void for_each_recording(Visit visit) {
    for (Capture& capture : captures_) visit(capture.recording);
    if (recent_) visit(recent_->recording());
  }

  void drain(Ticks previous_round) {
    // A window opens before its scopes are recorded, so the steps read after this mark announce every marked scope's.
    sources_.threads.mark();
    std::ptrdiff_t words = 0;
    sources_.steps.drain(sources_.steps.published(), [&](const Word* begin, const Word* end) {
      words += end - begin;
      for_each_record(begin, end, [this](RecordView record) { add_step(record); });
      if (recent_) recent_->forget_old_steps();
    });
    const std::uint64_t lost_events =
        sources_.threads.drain([&](const auto& thread, const Word* begin, const Word* end) {
          words += end - begin;
          for_each_recording([&](Recording& recording) { recording.add_events(thread, begin, end); });
        });
    const std::uint64_t lost_steps = sources_.steps.take_dropped();
    for_each_recording([&](Recording& recording) {
      recording.add_queue_losses(lost_events, lost_steps, {previous_round, now_});
    });
    take_gpu_records();
    pause_ns_ = words > kWordsInQuietRound ? kShortestPause : std::min(2 * pause_ns_, kLongestPause);
  }

  void take_gpu_records() {
    const gpu::Delivery delivery = sources_.gpu.take();
    for (const std::string& failure : delivery.failures) context_.notices.report(failure);
    const TickRange undelivered{std::max(gpu_complete_until_, delivery.traced_from()), sources_.timebase.now()};
    for_each_recording([&](Recording& recording) { recording.add_gpu(delivery, undelivered); });
    gpu_complete_until_ = delivery.coverage.until;
    is_gpu_tracing_ = delivery.is_tracing;
  }

  // Whether all records up to `time` are in. `scopes_until` is that time for the threads; the GPU runs behind them.
  bool is_settled(Ticks time, Ticks scopes_until) const noexcept {
    return time <= scopes_until && (!is_gpu_tracing_ || time <= gpu_complete_until_ ||
                                    sources_.timebase.to_nanos(now_ - time) > gpu::kLongestDelay + 5 * kSecond);
  }

  void add_step(RecordView record) {
    const StepRecord step = step_in(record);
    latest_step_end_ = step.end;
    for (Capture& capture : captures_) {
      if (!capture.is_open()) continue;
      capture.recording.add_step(record);
      if (((step.closed | ~step.open_after) & bit_of(capture.window)) != 0) capture.recording.end_at(step.end);
    }
    open_ &= step.open_after & ~step.closed;
    open_windows(step.open_after, step.end, step.index + 1);
    if (!recent_) return;
    recent_->add_step(record, step);
    if (step.index + 1 >= context_.signals.save_recent_at.load(std::memory_order_relaxed)) copy_recent_steps(step.end);
  }

  void open_windows(WindowMask open, Ticks from, std::int64_t first_index) {
    const WindowMask opened = open & ~std::exchange(open_, open) & ~kRecentSteps;
    for (std::size_t window = 0; (opened >> window) != 0; ++window) {
      if ((opened & bit_of(window)) == 0) continue;
      if (captures_.size() + context_.mailbox.backlog() < kMaxUnsavedCaptures) {
        captures_.emplace_back(context_, next_key_++, window, from, first_index);
      } else {
        context_.notices.report(
            "captures come faster than they can be saved, so some are skipped. Use a longer period in STEPPROF_STEPS.");
      }
    }
  }

  void copy_recent_steps(Ticks to) {
    context_.signals.save_recent_at.store(kNever, std::memory_order_relaxed);
    recent_->excerpts().push_back(recent_->last_steps(next_key_++, Origin::kRecentCopy, to));
  }

  void save_windows(Ticks settled) {
    const std::vector<Window>& windows = context_.settings.plan.windows;
    for (auto capture = captures_.begin(); capture != captures_.end();) {
      const Recording& recording = capture->recording;
      if (is_settled(recording.range().to, settled)) {
        sources_.gpu.explain_absence();
        take_gpu_records();
        post(*capture, true);
        capture = captures_.erase(capture);
        continue;
      }
      if (capture->is_open()) {
        if (capture->window < windows.size() && windows[capture->window].is_auto && recording.has_hit_a_cap()) {
          context_.signals.end_now.fetch_or(bit_of(capture->window), std::memory_order_relaxed);
          context_.signals.announce();
        }
        if (is_save_due(capture->timer, recording.range().from, recording, capture->additions_saved) &&
            (capture->first_index == 0 || recording.step_count() > 0 || is_in_step())) {
          post(*capture, false);
        }
      }
      ++capture;
    }
  }

  // If so, it counts as done. An open span grows by itself.
  bool is_save_due(SaveTimer& timer, Ticks from, const Recording& recording, std::uint64_t& additions_saved) {
    const Nanos age = sources_.timebase.to_nanos(now_ - from);
    const bool has_step = recording.has_step_before(now_);
    if (!timer.is_due(age, has_step, recording.additions() != additions_saved || !open_spans_.empty())) return false;
    timer.saved(age, has_step);
    additions_saved = recording.additions();
    return true;
  }

  void save_recent_steps(Ticks settled) {
    std::vector<Excerpt>& excerpts = recent_->excerpts();
    const auto is_whole = [&](const Excerpt& excerpt) { return is_settled(excerpt.range.to, settled); };
    for (const Excerpt& excerpt : excerpts) {
      if (is_whole(excerpt)) post(excerpt, true);
    }
    excerpts.erase(std::remove_if(excerpts.begin(), excerpts.end(), is_whole), excerpts.end());
    if (context_.settings.plan.last == 0) return;

    const Stall stall = current_stall();
    // Again and again, because what began as a long aside may turn into a hang.
    const bool stall_is_due = stall.quiet_ns > next_stall_save_ns_;
    if (stall_is_due || stall.quiet_ns == 0)
      next_stall_save_ns_ = stall.quiet_ns + std::max(stall.allowed_ns, stall.quiet_ns / 4);
    if (is_save_due(recent_timer_, began_, recent_->recording(), recent_additions_saved_) || stall_is_due) {
      // Up to the latest step, if that ended during this round: the file then holds all N.
      post(recent_->last_steps(kRecentKey, Origin::kRecent, std::max(now_, latest_step_end_)), false, stall);
    }
    // A trigger must not wait for a step that is not coming.
    if (stall.quiet_ns != 0 && context_.signals.save_recent_at.load(std::memory_order_relaxed) != kNever) {
      context_.signals.save_recent_at.store(kNever, std::memory_order_relaxed);
      post(recent_->last_steps(next_key_++, Origin::kRecentCopy, now_), true);
    }
  }

  // Until the job's pace is known, a step gets a minute.
  Stall current_stall() const noexcept {
    const Timebase& timebase = sources_.timebase;
    const Nanos quiet = timebase.to_nanos(now_ - context_.signals.last_end.load(std::memory_order_relaxed));
    const Nanos usual = timebase.to_nanos(recent_->usual_step());
    const Nanos allowed = usual > 0 ? std::max(3 * kSecond, 10 * usual) : 60 * kSecond;
    return quiet >= allowed ? Stall{quiet, allowed} : Stall{};
  }

  bool is_in_step() const noexcept {
    return std::any_of(open_spans_.begin(), open_spans_.end(),
                       [](const ThreadOpenSpan& open) { return open.span.site != nullptr && open.span.site->is_step; });
  }

  void post(const Capture& capture, bool is_final) {
    const TickRange range = capture.recording.range();
    Snapshot snapshot = capture.recording.snapshot({range.from, is_final ? range.to : now_});
    snapshot.key = capture.key;
    snapshot.first_index = capture.first_index;
    post(std::move(snapshot), is_final);
  }

  void post(const Excerpt& excerpt, bool is_final, Stall stall = {}) {
    Snapshot snapshot = recent_->recording().snapshot(excerpt.range);
    snapshot.key = excerpt.key;
    snapshot.origin = excerpt.origin;
    snapshot.first_index = excerpt.first_index;
    snapshot.slow_index = excerpt.slow_index;
    snapshot.usual = excerpt.usual;
    snapshot.stall = stall;
    post(std::move(snapshot), is_final);
  }

  void post(Snapshot snapshot, bool is_final) {
    report_misuse();
    snapshot.is_final = is_final;
    snapshot.open_spans = open_spans_;
    context_.mailbox.post(std::move(snapshot));
  }

  void report_misuse() {
    const std::uint32_t untold = sources_.hub.misuses.load(std::memory_order_relaxed) & ~misuses_told_;
    for (std::size_t misuse = 0; (untold >> misuse) != 0; ++misuse) {
      if ((untold >> misuse & 1U) != 0) context_.notices.report(text_of(static_cast<Misuse>(misuse)));
    }
    misuses_told_ |= untold;
  }

  Context& context_;
  Sources& sources_;
  Ticks began_ = 0;
  Ticks now_ = 0;  // When this round began.
  Nanos pause_ns_ = kShortestPause;
  Ticks latest_step_end_ = 0;
  std::vector<ThreadOpenSpan> open_spans_;
  Ticks gpu_complete_until_ = 0;
  bool is_gpu_tracing_ = false;

  WindowMask open_ = 0;
  std::list<Capture> captures_;
  std::uint64_t next_key_ = kFirstWindowKey;

  std::optional<RecentSteps> recent_;
  SaveTimer recent_timer_{60 * kSecond};
  std::uint64_t recent_additions_saved_ = 0;
  Nanos next_stall_save_ns_ = 0;

  std::uint32_t misuses_told_ = 0;
};

}  // namespace stepprof::detail
