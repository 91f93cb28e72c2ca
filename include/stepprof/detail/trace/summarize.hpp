// From a capture to its summary.
#pragma once

#include <algorithm>
#include <stepprof/detail/trace/analysis.hpp>
#include <stepprof/detail/trace/growth.hpp>
#include <stepprof/detail/trace/summary.hpp>
#include <vector>

namespace stepprof::detail {

// `first` is the first of the overview's steps to be measured.
inline void add_step_times(const Trace& trace, const Timeline& timeline, std::size_t first, Summary& summary) {
  std::vector<Nanos> training;
  training.reserve(timeline.steps.size() - first);
  for (std::size_t i = first; i < timeline.steps.size(); ++i) {
    const StepFigures& step = timeline.steps[i];
    training.push_back(step.training_ns());
    summary.mean_ns += ratio(step.duration_ns(), summary.measured_steps);
    for (std::size_t activity = 0; activity < kActivityCount; ++activity) {
      summary.spent_ns.values[activity] += ratio(step.spent.values[activity], summary.measured_steps);
    }
    if (i == first || step.training_ns() > summary.slowest_ns) {
      summary.slowest_ns = step.training_ns();
      summary.slowest_label = trace.steps[step.step].label;
    }
  }
  summary.median_ns = quantile(training, 0.5);
  summary.p99_ns = quantile(training, 0.99);
}

inline void add_gaps_and_rates(const Trace& trace, const Timeline& timeline, std::size_t first, Summary& summary) {
  summary.wall_ns = timeline.steps.back().end_ns - timeline.steps.front().begin_ns;
  Nanos training_wall_ns = timeline.steps[first].training_ns();
  for (std::size_t i = 1; i < timeline.steps.size(); ++i) {
    const Nanos gap = timeline.steps[i].begin_ns - timeline.steps[i - 1].end_ns;
    const Nanos aside = std::min(gap, trace.steps[timeline.steps[i].step].aside_before_ns);
    summary.asides_between_ns += aside;
    summary.unmarked_between_ns += gap - aside;
    if (i > first) training_wall_ns += gap - aside + timeline.steps[i].training_ns();
  }
  summary.asides_between = asides_between_steps(trace);
  const double seconds = ratio(training_wall_ns, kSecond);
  summary.rates.push_back({"steps", ratio(summary.measured_steps, seconds)});
  for (const Count& count : trace.counts) {
    double total = 0;
    for (std::size_t i = first; i < timeline.steps.size(); ++i) total += count.per_step[timeline.steps[i].step];
    summary.rates.push_back({count.name, ratio(total, seconds)});
  }
}

inline GpuSummary summarize_gpu(const Trace& trace, const Timeline& timeline, std::size_t first) {
  const std::size_t steps = timeline.steps.size() - first;
  GpuSummary gpu;
  for (std::size_t i = timeline.steps[first].first_tile; i < timeline.tiles.size(); ++i) {
    const Tile& tile = timeline.tiles[i];
    const double mean = ratio(tile.end_ns - tile.begin_ns, steps);
    if (tile.gpu_is_idle) gpu.idle_ns[tile.activity] += mean;
    if (tile.in_gpu_wait) gpu.latency_ns += mean;
  }
  const Stretch measured{timeline.steps[first].begin_ns, timeline.steps.back().end_ns};
  for (const Device& device : trace.gpu.devices) {
    Nanos busy = 0;
    Nanos counted_until = measured.begin_ns;
    for (const GpuWork& work : device.work) {
      const Nanos from = std::max(work.begin_ns, counted_until);
      if (work.end_ns <= from) continue;
      for (auto step = first_ending_after(timeline.steps, from);
           step != timeline.steps.end() && step->begin_ns < work.end_ns; ++step) {
        busy += Stretch{step->begin_ns, step->end_ns}.overlap(from, work.end_ns);
      }
      counted_until = work.end_ns;
    }
    gpu.devices.push_back({device.id, ratio(busy, steps)});
  }
  gpu.kernels = kernel_table(trace, measured);
  gpu.counts = trace.gpu.counts;
  return gpu;
}

inline bool has_input_scope(const Trace& trace) {
  const auto is_input = [&trace](const Event& event) { return trace.sites[event.site].kind == Kind::kInput; };
  const std::vector<Event>& events = trace.threads[trace.steps.front().thread].events;
  return std::any_of(trace.steps.begin(), trace.steps.end(), [](const Step& step) { return step.input_ns > 0; }) ||
         (trace.has_site_of(Kind::kInput) && std::any_of(events.begin(), events.end(), is_input));
}

inline Summary summarize(const Trace& trace, const Analysis& analysis) {
  const Timeline& timeline = analysis.overview();
  const Step& first_step = trace.steps[timeline.steps.front().step];
  const std::size_t first = first_step.index == 0 && timeline.steps.size() > 1 ? 1 : 0;

  Summary summary;
  summary.steps = static_cast<std::int64_t>(timeline.steps.size());
  summary.measured_steps = summary.steps - static_cast<std::int64_t>(first);
  summary.first_label = first_step.label;
  summary.last_label = trace.steps[timeline.steps.back().step].label;
  if (first == 1) summary.first_step_ns = timeline.steps.front().training_ns();
  summary.input_is_measured = has_input_scope(trace);
  summary.steps_are_ranges = trace.steps_are_ranges;
  add_step_times(trace, timeline, first, summary);
  add_gaps_and_rates(trace, timeline, first, summary);
  summary.scopes = scope_table(
      trace, {trace.steps[timeline.steps[first].step].begin_ns, trace.steps[timeline.steps.back().step].end_ns});
  if (analysis.on_gpu()) summary.gpu = summarize_gpu(trace, timeline, first);
  summary.kept = trace.kept;
  summary.dropped = trace.dropped;
  summary.dropped_steps = trace.dropped_steps;
  return summary;
}

}  // namespace stepprof::detail
