// os/stderr.hpp on POSIX systems.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdio>
#include <stepprof/detail/base/types.hpp>
#include <string_view>

namespace stepprof::detail::os {
inline namespace STEPPROF_DETAIL_BACKEND {

// Without one, the first file that the program opens gets descriptor 2.
inline bool began_without_stderr = false;

__attribute__((constructor(101), used)) inline void look_for_stderr() noexcept {
  const int saved_errno = errno;
  if (::fcntl(STDERR_FILENO, F_GETFD) < 0) began_without_stderr = true;
  errno = saved_errno;
}

// A stderr that was redirected keeps its stream, and is inherited across exec. A file that merely took its number
// after an fclose() does not keep the stream, and one opened with O_CLOEXEC is not inherited.
inline bool has_stderr() noexcept {
  return !began_without_stderr && ::fileno(stderr) >= 0 && ::fcntl(STDERR_FILENO, F_GETFD) == 0;
}

// One write, so that ranks' lines do not mix.
inline void write_to_stderr(std::string_view text) noexcept {
  if (!has_stderr()) return;
  // A closed pipe, a limit on file size or a job in the background must not end or stop the program.
  constexpr int kCausedByWriting[] = {SIGPIPE, SIGXFSZ, SIGTTOU};
  sigset_t blocked;
  sigset_t before;
  sigemptyset(&blocked);
  for (const int signal : kCausedByWriting) sigaddset(&blocked, signal);
  ::pthread_sigmask(SIG_BLOCK, &blocked, &before);
  // Nor must a full pipe that no one reads hold the job up: then the text is given up.
  int error = 0;
  for (pollfd output{STDERR_FILENO, POLLOUT, 0}; !text.empty() && ::poll(&output, 1, 500) != 0;) {
    const ssize_t written = ::write(STDERR_FILENO, text.data(), text.size() < PIPE_BUF ? text.size() : PIPE_BUF);
    error = written < 0 ? errno : 0;
    if (written <= 0 && error != EINTR) break;
    if (written > 0) text.remove_prefix(static_cast<std::size_t>(written));
  }
  sigset_t pending;
  int caused = error == EPIPE ? SIGPIPE : SIGXFSZ;
  if (error != 0 && sigismember(&before, caused) == 0 && sigpending(&pending) == 0 &&
      sigismember(&pending, caused) == 1) {
    sigemptyset(&blocked);
    sigaddset(&blocked, caused);
    ::sigwait(&blocked, &caused);
  }
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
