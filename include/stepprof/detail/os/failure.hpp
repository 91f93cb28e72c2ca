// Keeps a failure of stepprof's from becoming the job's.
#pragma once

#include <cerrno>
#include <stepprof/detail/os/process.hpp>

namespace stepprof::detail {

// Runs work that allocates. Running out of memory ends the work, not the job; errno is left as it was, and a
// cancellation of the thread waits for the program's own code.
template <class Work>
bool survives(Work&& work) noexcept {
  const int saved_errno = errno;
  int cancel_state = 0;
  ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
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
  ::pthread_setcancelstate(cancel_state, nullptr);
  errno = saved_errno;
  return finished;
}

}  // namespace stepprof::detail
