// One start to one stop: its settings, its collector and its saver.
#pragma once

#include <cstdlib>
#include <memory>
#include <optional>
#include <stepprof/detail/capture/collector.hpp>
#include <stepprof/detail/capture/saver.hpp>
#include <stepprof/detail/capture/step_tracker.hpp>
#include <stepprof/detail/os/waiting.hpp>
#include <string>
#include <utility>

namespace stepprof::detail {

// Its threads each hold a reference, so one that is stuck in the file system can be left behind.
class Session : public std::enable_shared_from_this<Session> {
 public:
  Session(Sources& sources, StepTracker& tracker, Settings settings)
      : context_(sources, std::move(settings)),
        tracker_(tracker),
        ledger_(sources, context_.settings, context_.signals),
        collector_(context_),
        saver_(context_) {}

  const Settings& settings() const noexcept { return context_.settings; }
  Notices& notices() noexcept { return context_.notices; }

  // Returns a failure, after which the session is over.
  std::string start_threads() {
    int error = saver_thread_.start("stepprof-save", [self = shared_from_this()] { self->run_saver(); });
    if (error == 0)
      error = collector_thread_.start("stepprof-drain", [self = shared_from_this()] { self->run_collector(); });
    if (error == 0) return {};
    context_.mailbox.close();
    return "cannot start a thread: " + os::error_text(error) +
           ". Nothing is recorded. Raise the limit on processes (ulimit -u), or on address space (ulimit -v).";
  }

  // The failure to write the folder, if that is known within the limit.
  std::string await_folder(Nanos limit_ns) { return folder_known_.wait(limit_ns) ? folder_failure_ : ""; }

  void begin_recording() {
    Sources& sources = context_.sources;
    sources.step_pool.limit_to(settings().limits.step_pool_bytes());
    sources.event_pools.limit_to(settings().limits.event_pool_bytes());

    sources.calibrate();
    first_windows_ = ledger_.schedule().open();
    sources.gpu.begin_session(settings().trace_gpu, settings().cupti, settings().limits.gpu_inbox_bytes());
    began_ = tracker_.attach(ledger_, sources.nvtx.attach());
    may_collect_.set();
  }

  // Also for a session that never began recording.
  Result finish(const os::Deadline& deadline) {
    tracker_.detach();
    ended_ = context_.sources.timebase.now();
    context_.sources.calibrate();
    if (ledger_.statistics().steps() > 0) {
      job_ = ledger_.statistics().finish(context_.sources.timebase.ns_per_tick(), context_.sources.counts);
    }
    if (began_) report_unreached_windows();
    may_collect_.set();
    must_stop_.set();

    Result result;
    if (!saved_.wait(deadline.left_ns())) {
      result.error = "gave up waiting for the profile to be written to " + in_quotes(settings().logdir, 400) +
                     " after 10 s; its last whole save remains. Set STEPPROF_LOGDIR to a faster disk.";
      notices().tell(result.error);
      collector_thread_.detach();
      saver_thread_.detach();
      return result;
    }
    collector_thread_.join();
    saver_thread_.join();
    return {saver_.error(), saver_.files()};
  }

  // The queues have one reader, so the next session has to wait for this.
  bool has_stopped_collecting() { return collected_.wait(0); }

 private:
  void run_collector() {
    may_collect_.wait(kForever / 4);
    if (began_ && survives([this] { collector_.begin(*began_, first_windows_); })) {
      if (first_windows_ != 0) context_.sources.event_pools.warm(settings().limits.event_pool_bytes() / 32);
      while (!must_stop_.wait(collector_.pause_ns())) survives([this] { collector_.round(); });
      survives([this] { collector_.finish(ended_); });
      context_.sources.hub.misuses = 0;
    }
    must_stop_.wait(kForever / 4);
    collected_.set();
    context_.mailbox.close();
  }

  void run_saver() {
    survives([this] { folder_failure_ = saver_.prepare_folder(); });
    folder_known_.set();
    for (os::Deadline next_poll(Trigger::kPollInterval); !context_.mailbox.is_finished();) {
      survives([&] {
        if (const auto snapshot = context_.mailbox.take(next_poll.left_ns())) saver_.save(*snapshot);
        if (next_poll.left_ns() > 0) return;
        next_poll = os::Deadline(Trigger::kPollInterval);
        saver_.poll();
        // The process would have ended with the program's last thread, and ours take no signal that could end it.
        if (may_collect_.wait(0) && os::only_threads_left_are(2) && !must_stop_.wait(0))
          os::BackgroundThread().start("stepprof-exit", [] { std::exit(0); });
      });
    }
    if (job_) survives([this] { saver_.finish(*job_); });
    saved_.set();
  }

  void report_unreached_windows() {
    const std::int64_t seen = ledger_.statistics().steps();
    for (const Window& window : ledger_.schedule().never_reached(seen)) {
      if (settings().rank != 0) break;
      notices().tell("steps " + std::to_string(window.first) + ':' + std::to_string(window.end) +
                     " were never reached: the job had " + counted(seen, "step") +
                     ". Windows count steps seen, from 0, whatever their numbers; choose an earlier one.");
    }
  }

  Context context_;
  StepTracker& tracker_;
  StepLedger ledger_;
  Collector collector_;
  Saver saver_;

  // Each value is written before the flag below it is set, and read after.
  std::string folder_failure_;
  os::Flag folder_known_;
  std::optional<Ticks> began_;
  WindowMask first_windows_ = 0;
  os::Flag may_collect_;
  Ticks ended_ = 0;
  std::optional<Summary> job_;
  os::Flag must_stop_;
  os::Flag collected_;
  os::Flag saved_;

  os::BackgroundThread collector_thread_;
  os::BackgroundThread saver_thread_;
};

}  // namespace stepprof::detail
