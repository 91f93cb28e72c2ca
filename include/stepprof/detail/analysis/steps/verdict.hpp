// What holds the step back, and on what evidence.
#pragma once

#include <stepprof/detail/analysis/gpu/gpu_verdict.hpp>
#include <stepprof/detail/analysis/steps/causes.hpp>
#include <stepprof/detail/analysis/steps/remedies.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

inline constexpr const char* kWaitBound = "wait-bound";

struct Verdict {
  String word;
  String evidence = {};  // A clause.
};

// By CoreShortage.
inline constexpr const char* kShortageWords[] = {"waiting for a core", "too many threads", "busy neighbour",
                                                 "CPU-limited"};

inline String share_text(double time_ns, const Summary& summary) {
  return percent_text(ratio(time_ns, summary.mean_ns)) + " of a step";
}

inline Verdict verdict_by_labels(const Summary& summary) {
  const double input = summary.spent_ns[Activity::kInput];
  const double wait = summary.spent_ns[Activity::kWait];
  const bool has_operations = summary.producer != Producer::kSdk && summary.producer != Producer::kNvtx;
  const String evidence = has_operations ? "" : "by the labels alone, as no CPU time was measured";
  if (summary.share_of_training(std::max(input, wait)) >= kBindingShare)
    return {input >= wait ? kInputBound : kWaitBound, evidence};
  if (!has_operations) return {summary.input_is_measured ? kComputeBound : kUnknownVerdict, evidence};
  if (summary.share_of_training(summary.unrecorded_ns) < kBindingShare) return {kComputeBound};
  return {kUnknownVerdict, "nothing was recorded for " + share_text(summary.unrecorded_ns, summary)};
}

inline Verdict verdict_by_clocks(const Summary& summary, const ThreadTime& time) {
  const Causes causes = causes_of(summary, time);
  const double spinning =
      causes.spinning_in(Spin::kMpi) + causes.spinning_in(Spin::kCuda) + causes.spinning_in(Spin::kOther);
  const double suspects[] = {summary.spent_ns[Activity::kInput], summary.spent_ns[Activity::kWait] + spinning,
                             causes.blocked_ns, causes.runnable_ns};
  const auto worst = std::max_element(std::begin(suspects), std::end(suspects)) - std::begin(suspects);
  if (summary.share_of_training(suspects[worst]) >= kBindingShare) {
    const String share = share_text(suspects[worst], summary);
    if (worst == 0) return {kInputBound};
    if (worst == 1)
      return {kWaitBound,
              (spinning > suspects[1] / 2 ? "the steps' thread spins or waits for " : "waits take ") + share};
    if (worst == 3)
      return {kShortageWords[index_of(causes.shortage)], "the steps' thread is ready but has no core for " + share};
    return {"blocked", "outside its input, waits and asides, the steps' thread is off the CPU for " + share};
  }
  const double running = summary.spent_ns[Activity::kHostCompute] - time.blocked_in_work - time.runnable_in_work;
  if (summary.stacks.runtimes.any() && !(summary.stacks.has_running_stacks() && summary.sampled.has_enough_samples())) {
    return {"running, possibly spinning",
            "OpenMP, MPI and CUDA wait by spinning, which only enough samples of running stacks tell from work"};
  }
  if (causes.for_workers_ns > kNotableShare * summary.mean_ns)
    return {kComputeBound, "the steps' thread waits for workers for " + share_text(causes.for_workers_ns, summary) +
                               ", and they run for " + duration_text(causes.workers_ns) + " in all"};
  return {kComputeBound, "the steps' thread runs for " + share_text(std::max(running, 0.0), summary)};
}

inline Verdict judge(const Summary& summary) {
  if (summary.gpu) return {gpu_verdict(summary, *summary.gpu)};
  if (summary.lacks_gpu_time)
    return {kUnknownVerdict, "outside a capture only the host's time is known, and the GPU may hide any part of it"};
  return summary.thread_time ? verdict_by_clocks(summary, *summary.thread_time) : verdict_by_labels(summary);
}

inline String verdict(const Summary& summary) { return judge(summary).word; }

// The share of a step that a loader costing nothing would save, at most.
inline double perfect_loader_saving(const Summary& summary) noexcept {
  return ratio(summary.spent_ns[Activity::kInput], summary.mean_ns);
}

inline String verdict_text(const Summary& summary) {
  const Verdict judged = judge(summary);
  String text = judged.word + (judged.evidence.empty() ? "" : ": " + judged.evidence);
  if (summary.lacks_gpu_time) return text;
  if (!summary.input_is_measured) return text + "; " + how_to_mark_input(summary.producer);
  const double saving = perfect_loader_saving(summary);
  const String speed_up = saving > 0.01 && saving < 0.999 ? " (" + three_digits(1 / (1 - saving)) + "x as fast)" : "";
  return text + "; a perfect loader would save at most " + percent_text(saving) + " of a step" + speed_up;
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
