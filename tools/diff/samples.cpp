#include "diff/samples.hpp"

#include <numeric>

#include "diff/shift.hpp"

namespace stepprof::detail::command {

namespace {

void add_block(const Series& times, StepSeries& series) {
  series.median.push_back(median_of(times));
  series.mean.push_back(ratio(std::accumulate(times.begin(), times.end(), 0.0), times.size()));
}

// The last step has no gap after it, and borrows the one before.
Nanos unmarked_after(const Trace& trace, const std::vector<StepFigures>& steps, std::size_t position) {
  const std::size_t next = std::min(position + 1, steps.size() - 1);
  const Nanos gap = next == 0 ? 0 : steps[next].begin_ns - steps[next - 1].end_ns;
  return gap - std::min(gap, trace.steps[steps[next].step].aside_before_ns);
}

}  // namespace

Samples sample(const Capture& capture) {
  const Trace& trace = capture.trace;
  const std::vector<StepFigures>& steps = capture.analysis.overview().steps;
  const std::size_t start = capture.first_measured();
  const std::size_t count = steps.size() - start;
  const std::size_t blocks = std::min(count, kMostBlocks);

  Samples samples;
  for (std::size_t block = 0; block < blocks; ++block) {
    show_progress("comparing " + trace.host);
    const std::size_t first = start + count * block / blocks;
    const std::size_t end = start + count * (block + 1) / blocks;
    const auto add = [&](Series& series, Nanos time) {
      series.resize(blocks);
      series[block] += ratio(time, end - first);
    };
    Series times;
    Series with_gaps;
    for (std::size_t i = first; i < end; ++i) {
      times.push_back(to_double(steps[i].training_ns()));
      with_gaps.push_back(times.back() + to_double(unmarked_after(trace, steps, i)));
      for (std::size_t activity = 0; activity < kActivityCount; ++activity) {
        const Nanos time = steps[i].spent.values[activity];
        if (time > 0) add(samples.classes[kActivityNames[activity].text], time);
      }
    }
    add_block(times, samples.step);
    add_block(with_gaps, samples.with_gaps);
    const Stretch on_host{trace.steps[steps[first].step].begin_ns, trace.steps[steps[end - 1].step].end_ns};
    for (const TimeRow& row : scope_table(trace, on_host)) {
      add(samples.scopes[row.name + (row.on_other_thread ? " (other threads)" : "")], row.self_ns);
    }
    for (const TimeRow& row : kernel_table(trace, {steps[first].begin_ns, steps[end - 1].end_ns})) {
      add(samples.kernels[row.name], row.total_ns);
    }
  }
  return samples;
}

}  // namespace stepprof::detail::command
