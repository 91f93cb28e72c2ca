// Turns snapshots into files and summaries. Everything that can be slow happens here, on a thread of its own.
#pragma once

#include <algorithm>
#include <cmath>
#include <stepprof/detail/capture/decode.hpp>
#include <stepprof/detail/capture/profile_files.hpp>
#include <stepprof/detail/capture/rank_exchange.hpp>
#include <stepprof/detail/capture/trigger.hpp>
#include <stepprof/detail/trace/advice.hpp>
#include <stepprof/detail/trace/findings.hpp>
#include <stepprof/detail/trace/summarize.hpp>
#include <stepprof/detail/trace/summary_json.hpp>
#include <stepprof/detail/xplane/space.hpp>
#include <string>
#include <vector>

namespace stepprof::detail {

class Saver {
 public:
  explicit Saver(Context& context)
      : context_(context),
        settings_(context.settings),
        folder_(settings_),
        files_(settings_, folder_),
        trigger_(context, folder_) {}

  // Returns the failure, if the folder cannot be written. Later calls try again.
  std::string prepare_folder() {
    const std::string known_job = folder_.job();
    const bool has_stepped = context_.signals.seen.load(std::memory_order_relaxed) > 0;
    if (const int error = folder_.ensure()) return fail(folder_.failure_text(error));
    if (folder_.job() != known_job) trigger_.discard_stale_request();
    // Ranks move in lockstep, so by the end of the first step all have made their claims.
    if (has_stepped) folder_.keep_job_name();
    return {};
  }

  void poll() {
    if (prepare_folder().empty()) trigger_.poll();
  }

  void save(const Snapshot& snapshot) {
    if (!files_.has_room_for(snapshot)) return report_disk_cap();
    Trace trace = Decoder(snapshot, context_).decode();
    const Analysis analysis = analyze(trace);
    Summary summary = summarize(trace, analysis);
    const std::string finding = finding_in(snapshot, trace);
    if (!finding.empty()) trace.notices.push_back(context_.notices.prefix() + finding);
    // Before the disk is touched, which may be what the job hangs on.
    if (snapshot.stall.quiet_ns != 0 && !finding.empty()) tell_stall(finding, trace);

    std::string failure = prepare_folder();
    if (failure.empty()) {
      folder_.keep_job_name();
      summary.name = files_.run_of(snapshot);
      failure = write(snapshot, trace, analysis, summary);
    }
    if (snapshot.is_final && error_.empty()) error_ = failure;
    if (snapshot.origin == Origin::kSlow) {
      if (settings_.print_summary)
        context_.notices.tell(finding + (failure.empty() ? " Saved as run " + summary.name + '.' : ""));
    } else if (snapshot.is_final) {
      print_capture(trace, analysis, summary, failure.empty());
    }
    if (files_.is_full()) report_disk_cap();
  }

  // `job` covers every step of the session.
  void finish(Summary job) {
    job.steps_are_ranges = context_.sources.hub.steps_are_ranges.load();
    if (job.steps > most_steps_printed_ && should_print()) {
      os::write_to_stderr("stepprof: the whole job, " + counted(job.steps, "step") + " in " +
                          duration_text(job.wall_ns) + ", in host time\n" + summary_text(job));
    } else if (should_print() && job.wall_ns >= kSecond * 10 && std::abs(job.drift.value_or(0)) >= 0.05) {
      // The capture held every step, and its summary has said the rest. In a shorter job, drift is noise.
      say("the job drifted by " + drift_text(job) + '.');
    }
    if (!prepare_folder().empty()) return;
    job.name = folder_.job();
    const std::string json =
        summaries_json({summary_object(job).integer("rank", settings_.rank).text("clock", "host")});
    const std::string rank = settings_.rank > 0 ? ".rank" + std::to_string(settings_.rank) : "";
    if (const int error = os::replace_small_file(folder_.path(job.name + rank + ".summary.json"), json)) {
      fail(folder_.failure_text(error));
    }
  }

  // These two are for after the saver's thread has ended.
  std::vector<std::string> files() const { return files_.files(); }
  const std::string& error() const noexcept { return error_; }

 private:
  static constexpr int kMaxStallsTold = 10;

  bool should_print() const noexcept { return settings_.print_summary && settings_.rank == 0; }

  std::string fail(const std::string& failure) {
    context_.notices.report(failure);
    return failure;
  }

  void tell_stall(const std::string& finding, const Trace& trace) {
    const std::int64_t step = trace.step_is_made_up ? 0 : trace.steps.back().index + 1;
    if (std::exchange(stalled_step_, step) != step && ++stalls_told_ <= kMaxStallsTold) context_.notices.tell(finding);
  }

  std::string finding_in(const Snapshot& snapshot, const Trace& trace) const {
    const Timebase& timebase = context_.sources.timebase;
    if (snapshot.origin == Origin::kSlow)
      return slow_step_text(trace, snapshot.slow_index, timebase.to_nanos(snapshot.usual));
    if (snapshot.stall.quiet_ns != 0) return stall_text(trace, snapshot.stall.quiet_ns, snapshot.stall.allowed_ns);
    if (snapshot.origin == Origin::kWindow &&
        static_cast<std::int64_t>(trace.steps.size()) >= settings_.limits.steps()) {
      std::string limit =
          "a capture ends at " + counted(settings_.limits.steps(), "step") +
          ", so this one did. To follow a long job, use STEPPROF_STEPS=last:200 or a period, such as 0:100/10000.";
      if (snapshot.is_final) context_.notices.tell(limit);
      return limit;
    }
    return {};
  }

  std::string write(const Snapshot& snapshot, const Trace& trace, const Analysis& analysis, const Summary& summary) {
    std::vector<std::string> texts = banners(
        trace, analysis, summary, settings_.rank == 0 || !settings_.has_peers || snapshot.origin == Origin::kSlow);
    if (snapshot.is_final && snapshot.origin != Origin::kSlow) {
      const auto straggler = compare_ranks(settings_, folder_, summary.name, rank_figures(settings_.rank, summary));
      if (straggler) texts.push_back(straggler_text(*straggler));
    }
    const int error = files_.publish(snapshot, summary.name, [&](os::NewFile& file) {
      return xplane::write_space(trace, analysis, texts, [&file](std::uint64_t offset, std::string_view bytes) {
        file.write_at(offset, bytes);
      });
    });
    return error != 0 ? fail(folder_.failure_text(error)) : "";
  }

  void print_capture(const Trace& trace, const Analysis& analysis, const Summary& summary, bool was_saved) {
    for (const std::string& fault : gpu_faults(trace)) context_.notices.tell(fault);
    if (!should_print()) return;
    most_steps_printed_ = std::max(most_steps_printed_, static_cast<std::int64_t>(trace.steps.size()));
    std::string text = "stepprof: " + heading_text(trace, analysis, summary) + '\n' + summary_text(summary);
    LabelledLines ending;
    for (const std::string& advice : marking_advice(trace, summary)) ending.add("note", advice);
    ending.add("open with", was_saved ? printable("xprof --logdir " + (os::kIsWindows ? '"' + settings_.logdir + '"'
                                                                                      : shell_quoted(settings_.logdir)))
                                      : "");
    os::write_to_stderr(text + ending.text());
  }

  void report_disk_cap() {
    context_.notices.report(
        "this process's profiles have reached their cap of " +
        std::to_string(settings_.limits.disk_bytes() / kMebibyte) +
        " MiB on disk, so no new capture will be saved. Capture less often, or raise STEPPROF_MAX_MB: "
        "the cap is 8 times that.");
    context_.signals.cancel_future_windows.store(true, std::memory_order_relaxed);
    context_.signals.announce();
  }

  Context& context_;
  const Settings& settings_;
  LogFolder folder_;
  ProfileFiles files_;
  Trigger trigger_;
  std::string error_;
  int stalls_told_ = 0;
  std::int64_t stalled_step_ = -1;
  std::int64_t most_steps_printed_ = 0;
};

}  // namespace stepprof::detail
