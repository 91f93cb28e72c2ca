// Reads a device's plane: its steps and, on a GPU, the work on its streams.
#include <stepprof/detail/analysis/gpu/kernels.hpp>
#include <stepprof/detail/base/parsing.hpp>
#include <stepprof/detail/xplane/gpu_plane.hpp>

#include "read/vocabulary.hpp"
#include "read/xplane/planes.hpp"
#include "support/strings.hpp"

namespace stepprof::detail::command {
namespace {

class StreamReader {
 public:
  StreamReader(const XPlane& plane, const FileClock& clock, Contents& contents, const LaunchIndex& launches)
      : plane_(plane), clock_(clock), contents_(contents), gpu_(contents.trace.gpu), launches_(launches) {}

  void read() {
    Device device;
    const std::string_view number = std::string_view(plane_.name()).substr(xplane::kGpuPlanePrefix.size());
    device.id = static_cast<std::uint32_t>(parse_whole_number(number).value_or(plane_.id()));
    device.properties.name = StatKey(plane_, xplane::kDeviceNameStat).text(plane_.stats());
    device.properties.memory_bytes_per_second = StatKey(plane_, "memory_bandwidth").integer(plane_.stats()).value_or(0);
    for (const XLine& line : plane_.lines()) {
      // The other lines repeat the streams' work by op, scope or step, with no correlation id.
      if (starts_with(line.name(), xplane::kBreakdownLine)) continue;
      const bool is_stream = starts_with(line.name(), "Stream");
      // stepprof's line ids are the streams' numbers plus a constant.
      const auto stream = static_cast<std::uint32_t>(line.id() - (contents_.is_own ? xplane::kFirstStreamLine : 0));
      for (const XEvent& event : line.events()) {
        if (!is_stream && correlation_.in(event.stats()) == nullptr) continue;
        if (const auto span = clock_.span(line, event)) {
          device.work.push_back(work_of(event, *span, stream));
        } else {
          ++contents_.untimed;
        }
      }
    }
    if (!device.work.empty()) gpu_.devices.push_back(std::move(device));
  }

 private:
  GpuWork work_of(const XEvent& event, Interval span, std::uint32_t stream) {
    const auto [known, is_new] = kinds_.try_emplace(event.metadata_id());
    if (is_new) known->second = kind_of(event);
    GpuWork work = known->second;
    work.begin_ns = span.begin_ns;
    work.end_ns = span.end_ns;
    work.stream = stream;
    const auto launch = launches_.find(correlation_.integer(event.stats()).value_or(-1));
    if (launch != launches_.end()) work.call = launch->second;
    work.is_16_bit = is_kernel(work.type) && (work.is_16_bit || contains(shape_.text(event.stats()), "half"));
    work.is_pageable = work.is_pageable || contains(copy_details_.text(event.stats()), "ageable");
    // ROCm copies with a kernel, and only the call's name gives the direction.
    if (!contents_.is_own && work.type == WorkType::kCopyOnDevice && work.call != kNoIndex) {
      work.type = copy_named(gpu_.names[gpu_.calls[work.call].name]).type;
    }
    return work;
  }

  // Returns a GpuWork with the fields set that all events of this name share.
  GpuWork kind_of(const XEvent& event) {
    const std::string& name = metadata_of(plane_, event).name();
    const bool looks_like_copy =
        copy_details_.in(event.stats()) != nullptr || starts_with_any(name, {"Memcpy", "Memset", "Copy"});
    const bool is_copy =
        (looks_like_copy && kernel_details_.in(event.stats()) == nullptr) || starts_with(name, "__amd_rocclr_");
    GpuWork work = is_copy ? copy_named(name) : kernel_named(name);
    // In the SDK's files, a stat on each kernel gives its precision.
    work.is_16_bit = work.is_16_bit && !contents_.is_own;
    work.name = static_cast<std::uint32_t>(gpu_.names.size());
    gpu_.names.push_back(name);
    return work;
  }

  const XPlane& plane_;
  const FileClock& clock_;
  Contents& contents_;
  GpuTrace& gpu_;
  const LaunchIndex& launches_;
  const StatKey correlation_{plane_, xplane::kCorrelationId};
  const StatKey kernel_details_{plane_, xplane::kKernelDetails};
  const StatKey copy_details_{plane_, xplane::kCopyDetails};
  const StatKey shape_{plane_, xplane::kShape};
  std::unordered_map<std::int64_t, GpuWork> kinds_;
};

void read_executions(const XPlane& plane, const XLine& line, const FileClock& clock, Contents& contents) {
  for (const XEvent& event : line.events()) {
    const auto span = clock.span(line, event);
    if (!span) continue;
    contents.executions[program_of_module(metadata_of(plane, event).name())].push_back({span->begin_ns, span->end_ns});
  }
}

}  // namespace

void read_device_plane(const XPlane& plane, const FileClock& clock, Contents& contents, const LaunchIndex& launches) {
  const MarkerReader markers(plane);
  for (const XLine& line : plane.lines()) {
    // All the cores of a host run the same programs.
    if (is_tpu_plane(plane) && line.name() == "XLA Modules" && contents.executions.empty())
      read_executions(plane, line, clock, contents);
    if (line.name() != xplane::kStepsLine && line.id() != xplane::kGpuStepsLineId) continue;
    std::size_t position = 0;
    for (const XEvent& event : line.events()) {
      const auto span = clock.span(line, event);
      if (span) contents.on_device.push_back(markers.read(event, *span, position++));
    }
  }
  if (is_gpu_plane(plane)) StreamReader(plane, clock, contents, launches).read();
}

}  // namespace stepprof::detail::command
