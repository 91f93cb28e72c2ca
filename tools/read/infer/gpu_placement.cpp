#include "read/infer/gpu_placement.hpp"

#include <set>
#include <stepprof/detail/analysis/gpu/gpu_steps.hpp>
#include <stepprof/detail/analysis/model/quantiles.hpp>

#include "read/markers.hpp"

namespace stepprof::detail::command {
namespace {

// A framework's Steps line runs from a step's first kernel to its last, which leaves out the wait for the first.
void extend_to_previous_gpu_step(Trace& trace) {
  std::vector<GpuStep>& steps = trace.gpu.steps;
  std::vector<Nanos> leads;
  for (std::size_t i = 1; i < steps.size(); ++i) {
    const Step& host = trace.steps[steps[i].step];
    const bool follows = host.begin_ns == trace.steps[steps[i - 1].step].end_ns;
    const Nanos begin_ns = std::clamp(follows ? -kForever : host.begin_ns, steps[i - 1].end_ns, steps[i].begin_ns);
    leads.push_back(steps[i].begin_ns - std::exchange(steps[i].begin_ns, begin_ns));
  }
  if (steps.empty()) return;
  const Nanos earliest_ns = std::min(steps[0].begin_ns, trace.steps[steps[0].step].begin_ns);
  steps[0].begin_ns = std::max(steps[0].begin_ns - quantile(leads, 0.5), earliest_ns);
}

// A framework's profiler also records work that was launched before it started. A first step that waits behind such
// work is left out of the GPU's figures.
void skip_earlier_work(Trace& trace) {
  Nanos busy_until = -kForever;
  for (const Device& device : trace.gpu.devices) {
    std::set<std::uint32_t> streams_with_launches;
    for (const GpuWork& work : device.work) {
      if (work.call != kNoIndex) streams_with_launches.insert(work.stream);
    }
    for (const GpuWork& work : device.work) {
      if (work.call != kNoIndex) streams_with_launches.erase(work.stream);
      if (streams_with_launches.count(work.stream) != 0) busy_until = std::max(busy_until, work.end_ns);
    }
  }
  const Step& first = trace.steps.front();
  if (trace.steps.size() > 1 && busy_until > first.begin_ns + (first.end_ns - first.begin_ns) / 10) {
    trace.gpu.complete_from_ns = first.end_ns;
  }
}

// Before the GPU's first work and after its last, the profiler is only starting and stopping.
GpuStep from_first_work_to_last(const GpuTrace& gpu) {
  GpuStep step{0, kForever, -kForever};
  for (const Device& device : gpu.devices) {
    step.begin_ns = std::min(step.begin_ns, device.work.front().begin_ns);
    for (const GpuWork& work : device.work) step.end_ns = std::max(step.end_ns, work.end_ns);
  }
  return step;
}

// Returns true if the launches of the device's main stream are recorded. If they are not, work with no launch cannot be
// told from work that was launched before the profile.
bool has_launches(const Device& device) {
  const std::uint32_t main = main_stream(device);
  return std::any_of(device.work.begin(), device.work.end(),
                     [main](const GpuWork& work) { return work.stream == main && work.call != kNoIndex; });
}

}  // namespace

void place_steps_on_gpu(Contents& contents, const std::vector<Marker>& on_host) {
  Trace& trace = contents.trace;
  if (!contents.on_device.empty() && !on_host.empty()) {
    trace.gpu.steps = marked_gpu_steps(contents, on_host);
    if (!contents.is_own && !contents.is_repaired) extend_to_previous_gpu_step(trace);
  } else if (contents.is_from_framework() && trace.step_is_made_up) {
    // The host's step covers the same time, so that its scopes can be given as shares of the step.
    const GpuStep on_gpu = from_first_work_to_last(trace.gpu);
    trace.gpu.steps = {on_gpu};
    trace.steps[0].begin_ns = trace.steps[0].block_begin_ns = on_gpu.begin_ns;
    trace.steps[0].end_ns = on_gpu.end_ns;
  } else if (!contents.is_own) {
    trace.gpu.start_is_known = std::all_of(trace.gpu.devices.begin(), trace.gpu.devices.end(), has_launches);
    skip_earlier_work(trace);
  }
}

}  // namespace stepprof::detail::command
