// What the reader of a profile must be told: where a figure is missing or would mislead, and what to do about it.
#pragma once

#include <stepprof/detail/trace/analysis.hpp>
#include <stepprof/detail/trace/summary_text.hpp>
#include <string>
#include <vector>

namespace stepprof::detail {

inline constexpr double kNotableShare = 0.1;

// Faults in how the loop is marked. They matter as much in a terminal as on the page.
inline std::vector<std::string> marking_advice(const Trace& trace, const Summary& summary) {
  const std::string remedy = summary.steps_are_ranges
                                 ? " Name the range around one batch with --step-range."
                                 : " STEPPROF_STEP(n) belongs inside the loop over batches, as its first statement.";
  std::vector<std::string> advice;
  if (trace.step_is_made_up) {
    advice.push_back("No step finished, so the whole capture is shown as one step." + remedy);
  } else if (trace.steps.size() == 1) {
    advice.push_back("This capture holds a single step." + remedy);
  } else if (summary.median_ns < kMicrosecond) {
    advice.push_back("The median step took under 1 us, so its block is probably empty." + remedy);
  }
  const double unmarked = ratio(summary.unmarked_between_ns, summary.wall_ns);
  if (unmarked > kNotableShare) {
    advice.push_back(percent_text(unmarked) + " of the wall time (" + duration_text(summary.unmarked_between_ns) +
                     ") lies between steps and is in no step's figures. " +
                     (summary.steps_are_ranges
                          ? "Name a range that holds the whole step with --step-range, or the one that loads data with "
                            "--input-range."
                          : "Move that work into the step, or mark it with STEPPROF_INPUT or STEPPROF_ASIDE."));
  }
  return advice;
}

// What went wrong with the GPU's records.
inline std::vector<std::string> gpu_faults(const Trace& trace) {
  const GpuCounts& counts = trace.gpu.counts;
  std::vector<std::string> advice;
  if (counts.launches > 0 && !has_kernels(trace.gpu) && !trace.in_progress) {
    advice.push_back(
        counted(counts.launches, "kernel launch call") +
        " gave no timed kernel, so the figures are the host's. The usual causes are a libcupti older than "
        "the GPU (point STEPPROF_CUPTI at a newer one), a GPU with no free memory, and WSL2 without access "
        "to GPU performance counters (allow it in the NVIDIA Control Panel).");
  }
  if (counts.untimed > 0) {
    advice.push_back(counted(counts.untimed, "GPU operation") +
                     " came with no usable time and cannot be shown, so the GPU looks more idle than it was. Leave "
                     "some GPU memory free for CUPTI.");
  }
  if (counts.shifted > 0) {
    advice.push_back("The GPU's clock disagreed with the host's. To follow their launches, " +
                     counted(counts.shifted, "GPU operation") + " had to be moved; durations are unchanged.");
  }
  if (counts.dropped > 0) {
    advice.push_back(counted(counts.dropped, "GPU record") +
                     " found no room, so the GPU's figures may lack steps or work. Capture fewer steps, raise "
                     "STEPPROF_MAX_EVENTS and STEPPROF_MAX_MB, or leave more GPU memory free for CUPTI.");
  }
  return advice;
}

inline std::vector<std::string> steps_left_off_gpu(const Trace& trace, const Analysis& analysis) {
  if (!trace.gpu.devices.empty() && !analysis.on_gpu()) {
    if (trace.gpu.counts.dropped > 0) return {"No step was traced whole on the GPU, so the figures are the host's."};
    return {has_kernels(trace.gpu)
                ? "No step was traced whole on the GPU, so the figures are the host's. Capture more steps."
                : "The GPU ran copies but no kernel, so the figures are the host's."};
  }
  std::vector<std::string> advice;
  if (!analysis.on_gpu()) return advice;
  if (const std::size_t before = analysis.gpu.steps.front().step) {
    advice.push_back(
        "The GPU figures leave out the first " + counted(before, "step") +
        ": GPU tracing had not begun, or the GPU was still busy with earlier work. The trace viewer shows every step.");
  }
  if (const std::size_t after = trace.steps.size() - 1 - analysis.gpu.steps.back().step) {
    advice.push_back("The GPU figures leave out the last " + counted(after, "step") +
                     ", whose GPU records were not all in. The trace viewer shows every step.");
  }
  return advice;
}

// One line that says what a summary is of.
inline std::string heading_text(const Trace& trace, const Analysis& analysis, const Summary& summary) {
  const std::string steps = trace.step_is_made_up
                                ? "no finished step"
                                : counted(summary.steps, "step") + " (" + std::to_string(summary.first_label) + " to " +
                                      std::to_string(summary.last_label) + ')';
  return steps + " in " + duration_text(summary.wall_ns) + (analysis.on_gpu() ? " on the GPU" : "") +
         (summary.name.empty() ? "" : ", run " + printable(summary.name)) +
         (trace.world_size > 1 ? ", rank " + std::to_string(trace.rank) + " of " + std::to_string(trace.world_size)
                               : "");
}

inline std::string rank_prefix(const Trace& trace) {
  return trace.world_size > 1 ? "Rank " + std::to_string(trace.rank) + ": " : "";
}

// Where the viewer's own averages and verdict would mislead.
inline std::vector<std::string> viewer_corrections(const Trace& trace, const Summary& summary) {
  const std::string who = rank_prefix(trace);
  std::vector<std::string> corrections;
  if (!summary.input_is_measured) {
    corrections.push_back(
        "Waiting for input is not measured, whatever this page concludes, because the steps' thread has no input "
        "scope. " +
        std::string(summary.steps_are_ranges ? "Name the range in which the loop gets its data with --input-range."
                                             : "Mark where the loop gets its data with STEPPROF_INPUT(\"name\")."));
  }
  ByActivity<double> others;
  for (const Activity activity : {Activity::kWait, Activity::kAside, Activity::kLaunch, Activity::kHostCompute}) {
    if (summary.gpu || activity != Activity::kHostCompute) others[activity] = summary.spent_ns[activity];
  }
  double other_ns = 0;
  for (const double time : others.values) other_ns += time;
  if (ratio(other_ns, summary.mean_ns) > kNotableShare) {
    corrections.push_back(who + "\"All others\" is " + split_text(others, summary.mean_ns) +
                          ". Without asides the median step takes " + duration_text(summary.median_ns) +
                          ". Verdict: " + verdict(summary) + '.');
  }
  if (summary.first_step_ns && ratio(*summary.first_step_ns - summary.median_ns, summary.steps) >
                                   kNotableShare * static_cast<double>(summary.median_ns)) {
    corrections.push_back(who + "The first step took " + duration_text(*summary.first_step_ns) +
                          ", which skews any average that includes it. The median step takes " +
                          duration_text(summary.median_ns) + '.');
  }
  if (trace.in_progress) {
    corrections.emplace_back(
        "This profile was saved while its capture was still open: the job is running, or was killed.");
  }
  return corrections;
}

// What this rank's file lacks.
inline std::vector<std::string> losses(const Trace& trace, const Summary& summary) {
  const std::string who = rank_prefix(trace);
  std::vector<std::string> texts;
  if (summary.dropped.total() > 0) {
    texts.push_back(who + "Dropped " + dropped_text(summary) +
                    ". Step times and their breakdown are still exact. Raise that cap, or use fewer scopes.");
  }
  if (summary.dropped_steps > 0) {
    texts.push_back(who + "Dropped " + counted(summary.dropped_steps, "step") +
                    " for lack of room. Raise STEPPROF_MAX_MB, or capture fewer steps.");
  }
  return texts;
}

// Everything for the top of the overview page. The viewer shows the banners of all ranks, so only a run's first rank
// says what all would say alike.
inline std::vector<std::string> banners(const Trace& trace, const Analysis& analysis, const Summary& summary,
                                        bool is_first_rank = true) {
  std::vector<std::string> all = trace.notices;
  const auto add = [&all](const std::vector<std::string>& part) { all.insert(all.end(), part.begin(), part.end()); };
  if (is_first_rank) add(marking_advice(trace, summary));
  add(gpu_faults(trace));
  add(steps_left_off_gpu(trace, analysis));
  if (is_first_rank) add(viewer_corrections(trace, summary));
  add(losses(trace, summary));
  return all;
}

}  // namespace stepprof::detail
