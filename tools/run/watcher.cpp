#include "run/watcher.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <stepprof/detail/base/parsing.hpp>
#include <stepprof/detail/recorder/collect/messages.hpp>

namespace stepprof::detail::run {
namespace {

class WatchedProcess {
 public:
  explicit WatchedProcess(pid_t id) : folder_("/proc/" + std::to_string(id)) {
#if defined(SYS_pidfd_open)
    ending_.fd = static_cast<int>(::syscall(SYS_pidfd_open, id, 0));
#endif
  }

  // Before Linux 5.3 there is no descriptor to wait on, and poll() only sleeps.
  bool ends_within(int ms) {
    if (::poll(&ending_, 1, ms) > 0) return true;
    const std::string status = os::read_small_file(folder_ + "/status").value_or("");
    return status.empty() || (contains(status, "\nState:\tZ") && contains(status, "\nThreads:\t1\n"));
  }

  bool shares_our_stderr() const {
    struct stat ours {};
    struct stat theirs {};
    return ::fstat(STDERR_FILENO, &ours) == 0 && ::stat((folder_ + "/fd/2").c_str(), &theirs) == 0 &&
           ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
  }

 private:
  std::string folder_;
  pollfd ending_{-1, POLLIN, 0};
};

// Whoever reads the program's pipes, or waits for its locks, must not be kept waiting by us.
void close_all_but_stderr() {
  for (const std::string& name : os::list_folder("/proc/self/fd")) {
    const auto descriptor = parse_whole_number(name);
    if (descriptor && *descriptor != STDERR_FILENO) ::close(static_cast<int>(*descriptor));
  }
}

std::string explanation(const std::string& step_range, bool sent_ranges) {
  if (!sent_ranges) {
    return " sent no NVTX range, so there is no profile. Turn its ranges on, which often takes a flag or a build "
           "option, and have any wrapper pass on the environment.";
  }
  if (step_range.empty()) {
    return " ended before any of its NVTX ranges made a step, so there is no profile. Name the range around one batch "
           "with --step-range.";
  }
  return " ended before any of its NVTX ranges matched --step-range " + in_quotes(step_range) +
         ", so there is no profile. Let it run for longer, or check the spelling.";
}

void watch(pid_t id, const std::string& program, const std::string& step_range, const std::string& status_file) {
  constexpr int kPollMs = 100;
  // An ending process closes its files first, so losing its stderr proves nothing for a while.
  constexpr int kPollsWithoutStderr = 20;
  WatchedProcess process(id);
  for (int polls_without = 0; polls_without < kPollsWithoutStderr && os::exists(status_file);) {
    if (process.ends_within(kPollMs)) {
      const auto status = os::read_small_file(status_file);
      os::remove_file(status_file);
      if (status) say(in_quotes(program) + explanation(step_range, !status->empty()));
      return;
    }
    polls_without = process.shares_our_stderr() ? 0 : polls_without + 1;
  }
  os::remove_file(status_file);
}

// The orphaned watcher would become this process's child, and a program that waits for all children would hang.
bool adopts_orphans() {
  int is_subreaper = 0;
  ::prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
  return ::getpid() == 1 || is_subreaper != 0;
}

std::string make_status_file() {
  const std::string folder = os::environment("TMPDIR");
  std::string path = (starts_with(folder, "/") ? folder : "/tmp") + "/stepprof-run-XXXXXX";
  const int descriptor = ::mkstemp(path.data());
  if (descriptor < 0) return {};
  ::close(descriptor);
  return path;
}

// A blocked signal stays pending through exec, and the program has no such child.
void forget_child_signal() {
  sigset_t child;
  sigemptyset(&child);
  sigaddset(&child, SIGCHLD);
  const timespec at_once{};
  ::sigtimedwait(&child, nullptr, &at_once);
}

}  // namespace

std::string start_watcher(const std::string& program, const std::string& step_range) {
  std::string status_file = adopts_orphans() ? "" : make_status_file();
  if (status_file.empty()) return {};
  const pid_t own_id = ::getpid();
  const pid_t go_between = ::fork();
  if (go_between == 0) {
    // The watcher has its own session, so that signals from the terminal or a launcher reach only the program.
    ::setsid();
    close_all_but_stderr();
    const pid_t watcher = ::fork();
    if (watcher == 0) watch(own_id, program, step_range, status_file);
    if (watcher < 0) os::remove_file(status_file);
    ::_exit(0);
  }
  if (go_between < 0) {
    os::remove_file(status_file);
    return {};
  }
  while (::waitpid(go_between, nullptr, 0) < 0 && errno == EINTR) {
  }
  forget_child_signal();
  return status_file;
}

}  // namespace stepprof::detail::run
