// Memory pools: the figures of each, and the changes of their levels.
#pragma once

#include <optional>
#include <stepprof/detail/base/containers.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

inline constexpr std::string_view kResidentPool = "resident";
inline constexpr std::string_view kDevicePoolPrefix = "CUDA device ";

struct PoolFigures {
  String name;
  std::int64_t peak_bytes = 0;
  std::int64_t job_peak_bytes = 0;  // Since the process began, so no less.
  String peak_scope = {};           // Empty if it is unknown, or was outside every scope.
  std::optional<std::int64_t> peak_step = {};
  bool is_exact = true;                    // If not, the peaks are lower bounds.
  std::int64_t growth_bytes_per_step = 0;  // 0 unless it grows steadily.
  std::int64_t untracked = 0;              // Allocations that were left out.
  std::int64_t unknown_frees = 0;
  String first_unknown_free = {};  // "file:line", or empty.
  std::int64_t bytes = 0;          // The level now, in a job's figures.
};

struct MemoryEvent {
  Nanos at_ns = 0;
  std::int64_t total = 0;  // The pool's, afterwards.
  std::int64_t bytes = 0;
  std::uint64_t address = 0;   // 0 for a reading of the level, which changes nothing.
  std::uint32_t thread = ~0U;  // Into Trace::threads, if it is known.
  std::uint32_t site = ~0U;    // Into Trace::sites: the scope that it happened in, if any.
  bool is_free = false;
};

struct MemoryPool {
  PoolFigures figures;
  Vector<MemoryEvent> events = {};  // By time, and thinned. Only the viewer needs them, so they are not read back.
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
