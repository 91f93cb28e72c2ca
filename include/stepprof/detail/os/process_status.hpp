// The fields of a process's or a thread's `stat` file under /proc.
#pragma once

#include <stepprof/detail/os/files.hpp>

namespace stepprof::detail::os {
inline namespace STEPPROF_DETAIL_BACKEND {

// Numbered as in proc(5).
enum class ProcField : std::uint8_t { kState = 3, kParent = 4, kFlags = 9, kStartTime = 22 };

// `task` is a folder under /proc, such as "self". Empty if it has gone, or without /proc.
inline String stat_field(const String& task, ProcField field) {
  const String stat = read_small_file("/proc/" + task + "/stat").value_or("");
  // The second field is a name in parentheses, which may hold anything.
  std::string_view rest = std::string_view(stat).substr(stat.rfind(')') + 1);
  for (std::size_t before = 2; before < index_of(field); ++before) take_until(rest, ' ');
  return String(take_until(rest, ' '));
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
