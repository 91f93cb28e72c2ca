// Facts about this process.
#pragma once

#if defined(_WIN32)
#include <stepprof/detail/os/windows/process.hpp>
#else
#include <stepprof/detail/os/posix/process.hpp>
#endif

#include <ctime>
#include <stepprof/detail/os/files.hpp>
#include <stepprof/detail/os/stderr.hpp>

namespace stepprof::detail::os {
inline namespace STEPPROF_DETAIL_BACKEND {

// Returns the time as TensorFlow writes it in the names of runs, which XProf sorts by name.
inline String local_time_stamp() {
  std::tm local{};
  local_time(std::time(nullptr), local);
  char text[32];
  return {text, std::strftime(text, sizeof(text), "%Y_%m_%d_%H_%M_%S", &local)};
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
