// Formats the lines of a summary that say what the threads did.
#pragma once

#include <stepprof/detail/analysis/print/lines.hpp>
#include <stepprof/detail/analysis/stacks/stack_text.hpp>
#include <stepprof/detail/analysis/steps/causes.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

inline String thread_time_text(const ThreadTime& time) {
  const auto part = [&time](const char* name, double time_ns) {
    return name + time_and_share_text(time_ns, time.step_ns);
  };
  if (time.clocks != ThreadClocks::kAll)
    return part("running ", time.running()) + part(", blocked or waiting for a core ", time.blocked) +
           "; this kernel does not tell those apart";
  return part("running ", time.running()) + part(", blocked ", time.blocked) +
         part(", waiting for a core ", time.runnable) + (time.is_sampled ? "; sampled" : "");
}

// Returns empty text unless the kernel takes a notable share of the time.
inline String kernel_text(const Summary& summary) {
  if (!summary.kernel || summary.kernel->system_ns < kNotableShare * summary.period_ns()) return {};
  return time_and_share_text(summary.kernel->system_ns, summary.period_ns()) + " of system time and " +
         three_digits(summary.kernel->page_faults) + " page faults per step";
}

// Returns the mean number of cores that did useful work during a step. Spinning does not count.
inline double cores_busy(const ThreadTime& time, const Causes& causes) noexcept {
  double useful_ns = time.running() + causes.workers_ns;
  for (const double spinning_ns : causes.spinning_ns) useful_ns -= spinning_ns;
  return std::max(ratio(useful_ns, time.step_ns), 0.0);
}

inline String workers_text(const Summary& summary, const ThreadTime& time) {
  const Causes causes = causes_of(summary, time);
  const Imbalance& imbalance = summary.imbalance;
  const bool has_workers = causes.workers_ns >= kNotableShare * time.step_ns;
  String text;
  // The number of busy cores needs the process's clock or samples of the workers. Without either it would be too low.
  if (has_workers || (imbalance.threads > 0 && summary.load.span_ns > 0)) {
    text = three_digits(cores_busy(time, causes)) +
           (summary.load.cores > 0 ? " of " + counted(summary.load.cores, "core") : " cores") + " kept busy";
    if (summary.stacks.runtimes.any() && !summary.stacks.has_running_stacks()) text += ", spins included";
  }
  if (imbalance.threads == 0) return text;
  add_item(text,
           "in " + in_quotes(imbalance.name) + " the slowest of " + counted(imbalance.threads, "thread") + " takes " +
               duration_text(imbalance.slowest_ns) + ", and the mean " + duration_text(imbalance.mean_ns),
           "; ");
  return text;
}

// Adds the top functions. Each can have one row for the training thread and one for all workers. The workers' row has
// no share of the step, because together they may run for longer than it lasts. `note` says how the stacks were
// sampled.
inline void add_function_lines(const Summary& summary, LabelledLines& lines, String note) {
  struct Row {
    const FunctionRow* function;
    Nanos time_ns;
    bool is_on_workers;
  };
  const std::size_t shown = summary.scopes.empty() && !summary.gpu ? 5 : 3;
  const SampledStep& sampled = summary.sampled;
  const double whole_ns = sampled.includes_gaps ? summary.period_ns() : summary.mean_ns;
  Vector<Row> rows;
  for (const FunctionRow& function : sampled.functions) {
    rows.push_back({&function, function.training_thread_ns(), false});
    rows.push_back({&function, function.on_workers_ns, true});
  }
  sort_stably(rows, [](const Row& a, const Row& b) { return a.time_ns > b.time_ns; });
  for (std::size_t i = 0; i < std::min(shown, rows.size()); ++i) {
    const Row& row = rows[i];
    if (i > 0 && to_double(row.time_ns) < kLeastShareShown * whole_ns) break;
    const bool spins = 2 * row.function->spinning_ns > row.function->running_ns;
    const char* state = spins ? " (spinning)" : "";
    if (2 * row.function->blocked_ns > row.time_ns) state = " (blocked)";
    if (row.is_on_workers) state = spins ? " (spinning on workers)" : " (on workers)";
    lines.add_row(i == 0 ? "top functions" : "", to_double(row.time_ns), row.is_on_workers ? 0 : whole_ns,
                  valid_text(row.function->name, 56) + state, "~");
  }
  if (!rows.empty())
    note = "~ is an estimate from " + counted(sampled.samples, "sample") +
           (sampled.includes_gaps ? " in and between steps" : "") +
           (sampled.samples >= kSamplesForVerdict ? "" : ", too few to judge by") + "; " + note;
  lines.add("stacks", note);
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
