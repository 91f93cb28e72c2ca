// What the GPUs did during a capture, as plain data on the host's time line.
#pragma once

#include <algorithm>
#include <limits>
#include <stepprof/detail/analysis/model/intervals.hpp>
#include <stepprof/detail/analysis/thresholds.hpp>
#include <stepprof/detail/base/containers.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

inline constexpr std::uint32_t kNoIndex = std::numeric_limits<std::uint32_t>::max();

enum class WorkType : std::uint8_t { kKernel, kCollective, kMemset, kCopyToDevice, kCopyToHost, kCopyOnDevice };

constexpr bool is_kernel(WorkType type) noexcept { return type == WorkType::kKernel || type == WorkType::kCollective; }

struct KernelShape {
  std::uint32_t grid[3] = {};
  std::uint32_t block[3] = {};
  std::uint32_t registers = 0;
  std::uint32_t static_shared_bytes = 0;
  std::uint32_t dynamic_shared_bytes = 0;
};

// One kernel, copy or memset.
struct GpuWork {
  Nanos begin_ns = 0;
  Nanos end_ns = 0;
  std::uint64_t bytes = 0;
  std::uint32_t name = 0;  // Into GpuTrace::names.
  std::uint32_t stream = 0;
  std::uint32_t call = kNoIndex;  // Into GpuTrace::calls: what launched it, if that is in the capture.
  KernelShape shape;
  WorkType type = WorkType::kKernel;
  bool is_16_bit = false;    // Or fewer bits.
  bool is_pageable = false;  // A copy from or to host memory that is not pinned.
};

// 0 where unknown.
struct DeviceProperties {
  String name;
  std::int64_t clock_khz = 0;
  std::int64_t multiprocessors = 0;
  std::int64_t memory_bytes = 0;
  std::int64_t memory_bytes_per_second = 0;
  std::int64_t capability_major = 0;
  std::int64_t capability_minor = 0;
  // For each multiprocessor.
  std::int64_t max_blocks = 0;
  std::int64_t max_threads = 0;
  std::int64_t registers = 0;
  std::int64_t shared_bytes = 0;
  std::int64_t reserved_shared_bytes_per_block = 0;
};

struct Device {
  std::uint32_t id = 0;
  DeviceProperties properties;
  Vector<GpuWork> work;  // By begin_ns.
};

enum class CallType : std::uint8_t { kLaunch, kWait, kOther };

// Says what a call does, in more detail than its CallType.
enum class CallRole : std::uint8_t {
  kOther,
  kLaunch,
  kGraphLaunch,
  kCopy,  // Or a memset.
  kWait,
  kAllocation,  // Or a release. Those from a stream's pool are quick, and do not count.
  kBeginCapture,
  kEndCapture,
};

constexpr bool launches_kernels(CallRole role) noexcept {
  return role == CallRole::kLaunch || role == CallRole::kGraphLaunch;
}

constexpr CallType call_type_of(CallRole role) noexcept {
  if (launches_kernels(role) || role == CallRole::kCopy) return CallType::kLaunch;
  return role == CallRole::kWait ? CallType::kWait : CallType::kOther;
}

// A host thread's call into the CUDA runtime or driver.
struct ApiCall {
  Nanos begin_ns = 0;
  Nanos end_ns = 0;
  std::uint32_t name = 0;    // Into GpuTrace::names.
  std::uint32_t thread = 0;  // Into Trace::threads.
  CallType type = CallType::kOther;

  // A moment inside it. Its edges come from another clock, and may fall just outside the scope that it was made in.
  Nanos moment_ns() const noexcept { return begin_ns + std::min((end_ns - begin_ns) / 2, 2 * kMicrosecond); }
};

// What became of the GPU's records. Nothing leaves the trace without being counted here.
struct GpuCounts {
  std::uint64_t launches = 0;
  std::uint64_t kernels = 0;
  std::uint64_t untimed = 0;  // Had no usable timestamps, and is not shown.
  std::uint64_t shifted = 0;  // Was moved to follow its launch.
  std::uint64_t dropped = 0;  // Was lost for lack of room.
};

struct GpuStep {
  std::size_t step;  // Into Trace::steps.
  Nanos begin_ns;
  Nanos end_ns;
};

struct GpuTrace {
  Vector<String> names;
  Vector<Device> devices;  // Only those with work.
  Vector<ApiCall> calls;   // By begin_ns.
  // Only for steps whose block lies between these two has every record arrived.
  Nanos complete_from_ns = -kForever;
  Nanos complete_until_ns = kForever;
  bool start_is_known = false;  // Tracing began before the first step, so no earlier work can have gone unseen.
  Vector<GpuStep> steps;        // Where a file says that its steps ran. If empty, they are derived from the work.
  GpuCounts counts;
  String source;  // The tracing library, its version and the driver's. Empty if no GPU was traced.
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
