// Keeps a failure of stepprof's from becoming the job's.
#pragma once

#include <cerrno>
#include <stepprof/detail/os/process.hpp>

namespace stepprof::detail {

// Runs work that allocates. Running out of memory ends the work, not the job; errno is left as it was.
template <class Work>
bool survives(Work&& work) noexcept {
  const int saved_errno = errno;
  bool finished = true;
#if defined(__cpp_exceptions)
  try {
    work();
  } catch (...) {
    finished = false;
    os::write_to_stderr("stepprof: out of memory, so part of the profile is missing. Lower STEPPROF_MAX_MB.\n");
  }
#else
  work();
#endif
  errno = saved_errno;
  return finished;
}

}  // namespace stepprof::detail
