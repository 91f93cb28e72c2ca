// What holds the step back, and on what evidence.
#pragma once

#include <stepprof/detail/analysis/gpu/gpu_verdict.hpp>
#include <stepprof/detail/analysis/steps/causes.hpp>
#include <stepprof/detail/analysis/steps/remedies.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

struct Judgement {
  Verdict verdict;
  String evidence = {};  // A clause that gives the reason. It is empty where the breakdown already shows it.
};

inline Verdict verdict_of(CoreShortage shortage) noexcept {
  switch (shortage) {
    case CoreShortage::kTooManyThreads:
      return Verdict::kTooManyThreads;
    case CoreShortage::kNeighbour:
      return Verdict::kBusyNeighbour;
    case CoreShortage::kLimit:
      return Verdict::kCpuLimited;
    case CoreShortage::kUnknown:
      break;
  }
  return Verdict::kWaitingForCore;
}

inline String share_text(double time_ns, const Summary& summary) {
  return percent_text(ratio(time_ns, summary.mean_ns)) + " of a step";
}

inline Judgement verdict_by_labels(const Summary& summary) {
  const double input = summary.spent_ns[Activity::kInput];
  const double wait = summary.spent_ns[Activity::kWait];
  const bool has_operations = summary.producer != Producer::kSdk && summary.producer != Producer::kNvtx;
  const String evidence = has_operations ? "" : "by the labels alone, as no CPU time was measured";
  if (summary.share_of_training(std::max(input, wait)) >= kBindingShare)
    return {input >= wait ? Verdict::kInputBound : Verdict::kWaitBound, evidence};
  if (!has_operations) return {summary.input_is_measured ? Verdict::kComputeBound : Verdict::kUnknown, evidence};
  if (summary.share_of_training(summary.unrecorded_ns) < kBindingShare) return {Verdict::kComputeBound};
  return {Verdict::kUnknown, "nothing was recorded for " + share_text(summary.unrecorded_ns, summary)};
}

inline Judgement verdict_by_clocks(const Summary& summary, const ThreadTime& time) {
  const Causes causes = causes_of(summary, time);
  const double spinning =
      causes.spinning_in(Spin::kMpi) + causes.spinning_in(Spin::kCuda) + causes.spinning_in(Spin::kOther);
  const double suspects[] = {summary.spent_ns[Activity::kInput], summary.spent_ns[Activity::kWait] + spinning,
                             causes.blocked_ns, causes.runnable_ns};
  const auto worst = std::max_element(std::begin(suspects), std::end(suspects)) - std::begin(suspects);
  if (summary.share_of_training(suspects[worst]) >= kBindingShare) {
    const String share = share_text(suspects[worst], summary);
    if (worst == 0) return {Verdict::kInputBound};
    if (worst == 1)
      return {Verdict::kWaitBound,
              (spinning > suspects[1] / 2 ? "the steps' thread spins or waits for " : "waits take ") + share};
    if (worst == 3) return {verdict_of(causes.shortage), "the steps' thread is ready but has no core for " + share};
    return {Verdict::kBlocked, "outside its input, waits and asides, the steps' thread is off the CPU for " + share};
  }
  const double running = summary.spent_ns[Activity::kHostCompute] - time.blocked_in_work - time.runnable_in_work;
  if (summary.stacks.runtimes.any() && !(summary.stacks.has_running_stacks() && summary.sampled.has_enough_samples())) {
    return {Verdict::kPossiblySpinning,
            "OpenMP, MPI and CUDA wait by spinning, which only enough samples of running stacks tell from work"};
  }
  if (causes.for_workers_ns > kNotableShare * summary.mean_ns)
    return {Verdict::kComputeBound, "the steps' thread waits for workers for " +
                                        share_text(causes.for_workers_ns, summary) + ", and they run for " +
                                        duration_text(causes.workers_ns) + " in all"};
  return {Verdict::kComputeBound, "the steps' thread runs for " + share_text(std::max(running, 0.0), summary)};
}

inline Judgement judge(const Summary& summary) {
  if (summary.gpu) return {gpu_verdict(summary, *summary.gpu)};
  if (summary.lacks_gpu_time)
    return {Verdict::kUnknown, "outside a capture only the host's time is known, and the GPU may hide any part of it"};
  return summary.thread_time ? verdict_by_clocks(summary, *summary.thread_time) : verdict_by_labels(summary);
}

inline String verdict_name(const Summary& summary) { return verdict_name(judge(summary).verdict); }

// The share of a step that a loader costing nothing would save, at most.
inline double perfect_loader_saving(const Summary& summary) noexcept {
  return ratio(summary.spent_ns[Activity::kInput], summary.mean_ns);
}

inline String verdict_text(const Summary& summary) {
  const Judgement judged = judge(summary);
  String text = verdict_name(judged.verdict) + (judged.evidence.empty() ? "" : ": " + judged.evidence);
  if (summary.lacks_gpu_time) return text;
  if (!summary.input_is_measured) return text + "; " + how_to_mark_input(summary.producer);
  const double saving = perfect_loader_saving(summary);
  const String speed_up = saving > 0.01 && saving < 0.999 ? " (" + three_digits(1 / (1 - saving)) + "x as fast)" : "";
  return text + "; a perfect loader would save at most " + percent_text(saving) + " of a step" + speed_up;
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
