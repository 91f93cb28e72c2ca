// Lets one process tell for certain that another is gone, where both see the same /proc.
#pragma once

#include <stepprof/detail/base/text.hpp>
#include <stepprof/detail/os/process.hpp>
#include <stepprof/detail/os/system_files.hpp>

namespace stepprof::detail::os {
inline namespace STEPPROF_DETAIL_BACKEND {

// Returns a name for this table of processes, or empty text without /proc. Containers may share a host name, but their
// processes 1 started at different times.
inline String process_table_name() {
  const String started = stat_field("1", ProcField::kStartTime);
  return started.empty() ? "" : host_name() + '@' + started;
}

// Returns text that another process can pass to is_known_gone().
inline String process_address() {
  const String status = read_system_file("/proc/self/stat");
  return status.substr(0, status.find(' ')) + ' ' + process_table_name();
}

inline bool is_known_gone(std::string_view address) {
  const String id(take_until(address, ' '));
  return !address.empty() && address == process_table_name() && !exists("/proc/" + id);
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
