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
  std::int64_t job_peak_bytes = 0;  // The peak since the process began, and so at least peak_bytes.
  String peak_scope = {};           // This is empty if unknown, or if the peak was outside every scope.
  std::optional<std::int64_t> peak_step = {};
  bool is_exact = true;                    // If false, the peaks are lower bounds.
  std::int64_t growth_bytes_per_step = 0;  // This is 0 unless the pool grows steadily.
  std::int64_t untracked = 0;              // Counts the allocations that were left out.
  std::int64_t unknown_frees = 0;
  String first_unknown_free = {};  // Holds "file:line", or is empty.
  std::int64_t bytes = 0;          // The current size. Only a whole job's figures have it.
};

struct MemoryEvent {
  Nanos at_ns = 0;
  std::int64_t total = 0;  // The size of the pool after this event.
  std::int64_t bytes = 0;
  std::uint64_t address = 0;   // This is 0 if the event is only a reading of the pool's size.
  std::uint32_t thread = ~0U;  // An index into Trace::threads, if it is known.
  std::uint32_t site = ~0U;    // An index into Trace::sites: the scope that the event happened in, if any.
  bool is_free = false;
};

struct MemoryPool {
  PoolFigures figures;
  // Holds a selection of the events, sorted by time. Only XProf needs them, so the command does not read them back.
  Vector<MemoryEvent> events = {};
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
