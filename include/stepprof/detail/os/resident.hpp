// How much of the process is in physical memory.
#pragma once

#include <stepprof/detail/base/parsing.hpp>
#include <stepprof/detail/os/files.hpp>

namespace stepprof::detail::os {
inline namespace STEPPROF_DETAIL_BACKEND {

// Both are 0 where the system does not say.
struct Resident {
  std::int64_t bytes = 0;
  std::int64_t peak_bytes = 0;
};

inline Resident resident_memory() {
#if defined(_WIN32)
  win32::MemoryCounters counters{};
  if (win32::memory_counters(-1, &counters, sizeof(counters)) == 0) return {};
  return {static_cast<std::int64_t>(counters.working_set), static_cast<std::int64_t>(counters.peak_working_set)};
#else
  const String status = read_small_file("/proc/self/status").value_or("");
  Resident resident;
  for (std::string_view lines = status; !lines.empty();) {
    std::string_view line = take_until(lines, '\n');
    const std::string_view key = take_until(line, ':');
    if (key != "VmRSS" && key != "VmHWM") continue;
    line = trimmed(line);
    (key == "VmRSS" ? resident.bytes : resident.peak_bytes) =
        1024 * parse_whole_number(take_until(line, ' ')).value_or(0);
  }
  return resident;
#endif
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
