// How much of the process is in physical memory.
#pragma once

#include <stepprof/detail/os/files.hpp>
#include <stepprof/detail/os/system_files.hpp>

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
  const String status = read_system_file("/proc/self/status");
  const auto bytes_of = [&status](std::string_view key) {
    std::string_view kibibytes = status_field(status, key);
    return 1024 * parse_whole_number(take_until(kibibytes, ' ')).value_or(0);
  };
  return {bytes_of("VmRSS"), bytes_of("VmHWM")};
#endif
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
