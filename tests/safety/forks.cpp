// Children of a process that records, or is about to.
#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <map>
#include <safety/support.hpp>
#include <safety/write_gate.hpp>

namespace {

int exit_code_of(pid_t child) {
  int status = 0;
  return ::waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

auto log_folder_state() {
  std::map<std::string, std::pair<std::uintmax_t, std::filesystem::file_time_type>> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator("stepprof-logs")) {
    if (entry.is_regular_file()) files[entry.path().string()] = {entry.file_size(), entry.last_write_time()};
  }
  return files;
}

}  // namespace

SCENARIO(fork_during_save) {
  safety::hold_writes();
  safety::train(0, 3);
  safety::await_held_write();
  const auto before = log_folder_state();
  const pid_t child = ::fork();
  if (child == 0) {
    safety::release_writes();
    safety::train(100, 110);
    const bool is_recording = stepprof::recording();
    harness::tell({{"recording", is_recording}, {"start", stepprof::start().ok()}, {"stop", stepprof::stop().ok()}});
    std::exit(7);
  }
  const int code = exit_code_of(child);
  harness::tell({{"code", code}, {"files_unchanged", log_folder_state() == before}});
  safety::release_writes();
  safety::train(3, 6);
}

SCENARIO(fork_in_every_step) {
  int recording_children = 0;
  for (int n = 0; n < 20; ++n) {
    pid_t child = 0;
    {
      STEPPROF_STEP(n);
      STEPPROF_INPUT("start a loader");
      child = ::fork();
    }
    if (child == 0) std::exit(stepprof::recording() ? 1 : 0);
    recording_children += exit_code_of(child);
  }
  harness::tell({{"recording_children", recording_children}});
}

SCENARIO(fork_before_start) {
  if (arguments.at(0) == "after validation") {
    STEPPROF_ASIDE("validation");
    safety::train(50, 52);
  }
  const pid_t child = ::fork();
  if (child == 0) return safety::train(100, 103);
  harness::tell({{"code", exit_code_of(child)}});
  safety::train(0, 3);
}
