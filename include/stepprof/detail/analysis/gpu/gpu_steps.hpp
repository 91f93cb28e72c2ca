// Works out where each step begins and ends on the GPU.
//
// A step begins with the host's step or at the end of the previous one, whichever is later. It ends with its block or
// with the last work that it launched, whichever is later. Work on a side stream lengthens it only until a later step's
// work starts on a main stream, because from then on the GPU is busy with that step.
#pragma once

#include <algorithm>
#include <stepprof/detail/analysis/gpu/launches.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// Returns the stream with the most kernel time.
inline std::uint32_t main_stream(const Device& device) {
  Map<std::uint64_t, std::uint64_t> compute;
  for (const GpuWork& work : device.work) {
    compute[work.stream] +=
        work.type == WorkType::kKernel ? static_cast<std::uint64_t>(work.end_ns - work.begin_ns) : 0;
  }
  const auto most = std::max_element(compute.begin(), compute.end(),
                                     [](const auto& a, const auto& b) { return a.second < b.second; });
  return most == compute.end() ? 0 : static_cast<std::uint32_t>(most->first);
}

// Returns the time at which each step's GPU work ends. One more entry follows, for work from before the first step.
inline Vector<Nanos> work_ends(const Trace& trace, const Launches& launches) {
  struct Extent {
    Nanos main_begin = kForever;
    Nanos main_end = -kForever;
    Nanos side_end = -kForever;
  };
  Vector<Extent> extents(trace.steps.size() + 1);
  for (const Device& device : trace.gpu.devices) {
    const std::uint32_t main = main_stream(device);
    bool steps_have_begun = false;
    for (const GpuWork& work : device.work) {
      const std::uint32_t step = launches.origin_of(work).step;
      steps_have_begun = steps_have_begun || (step != kNoIndex && work.stream == main);
      const bool is_earlier =
          work.call == kNoIndex ? !steps_have_begun : trace.gpu.calls[work.call].moment_ns() < trace.steps[0].begin_ns;
      if (step == kNoIndex && !is_earlier) continue;
      Extent& extent = step == kNoIndex ? extents.back() : extents[step];
      Nanos& end = work.stream == main ? extent.main_end : extent.side_end;
      end = std::max(end, work.end_ns);
      if (work.stream == main) extent.main_begin = std::min(extent.main_begin, work.begin_ns);
    }
  }
  Vector<Nanos> ends(extents.size());
  Nanos later_work_begins = kForever;
  const auto set_end = [&](std::size_t i) {
    ends[i] = std::max(extents[i].main_end, std::min(extents[i].side_end, later_work_begins));
    later_work_begins = std::min(later_work_begins, extents[i].main_begin);
  };
  for (std::size_t i = trace.steps.size(); i-- > 0;) set_end(i);
  set_end(trace.steps.size());
  return ends;
}

// True if the GPU was still doing earlier work when `step` began. Work launched before tracing began has no record, so
// it is also inferred from a first launch that had to queue, or from a host that is ahead of the GPU in mid-job.
inline bool gpu_was_busy_before(const Trace& trace, const Launches& launches, std::size_t step, Nanos work_end_ns) {
  const Step& first = trace.steps[step];
  if (first.index > 0 && work_end_ns > first.end_ns) return true;
  for (const Device& device : trace.gpu.devices) {
    const std::uint32_t main = main_stream(device);
    Nanos free_since = -kForever;
    for (const GpuWork& work : device.work) {
      if (work.end_ns <= first.begin_ns) continue;
      if (work.call == kNoIndex || trace.gpu.calls[work.call].moment_ns() < first.begin_ns) return true;
      if (launches.origin_of(work).step != step) break;
      const Nanos ready = std::max(free_since, trace.gpu.calls[work.call].end_ns);
      if (work.begin_ns > ready + kLongestLatency) return true;
      if (work.stream == main) break;
      free_since = std::max(free_since, work.end_ns);
    }
  }
  return false;
}

// Returns the steps whose GPU records are known to be complete.
inline Vector<GpuStep> gpu_steps(const Trace& trace, const Launches& launches) {
  if (!trace.gpu.steps.empty()) return trace.gpu.steps;
  const Vector<Nanos> ends = work_ends(trace, launches);
  Vector<GpuStep> steps;
  Nanos previous_end = trace.gpu.start_is_known ? ends.back() : -kForever;
  for (std::size_t i = 0; i < trace.steps.size(); ++i) {
    const Step& step = trace.steps[i];
    const Nanos begin = std::max(step.begin_ns, previous_end);
    previous_end = std::max({begin + 1, step.end_ns, ends[i]});
    const bool is_whole = step.block_begin_ns >= trace.gpu.complete_from_ns || trace.step_is_made_up;
    if (is_whole && step.end_ns <= trace.gpu.complete_until_ns) steps.push_back({i, begin, previous_end});
  }
  if (!trace.gpu.start_is_known && steps.size() > 1 &&
      gpu_was_busy_before(trace, launches, steps[0].step, ends[steps[0].step])) {
    steps.erase(std::remove_if(steps.begin(), steps.end(),
                               [first = steps[0].step](const GpuStep& step) { return step.step == first; }),
                steps.end());
  }
  return steps;
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
