// Implements os/process.hpp on POSIX systems.
#pragma once

#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <ctime>
#include <stepprof/detail/base/parsing.hpp>
#include <stepprof/detail/os/posix/fork_barrier.hpp>
#include <stepprof/detail/os/system_files.hpp>
#include <string_view>

#if !defined(__GLIBC__)
extern "C" char** environ;
#endif

namespace stepprof::detail::os {
inline namespace STEPPROF_DETAIL_BACKEND {

inline constexpr bool kIsWindows = false;
inline constexpr const char* kHomeVariable = "HOME";

// Returns empty text if the variable is not set. Call it only on the program's threads, because getenv races with the
// program's setenv.
inline String environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

inline String host_name() {
  char name[256] = {};
  return ::gethostname(name, sizeof(name) - 1) == 0 ? name : "";
}

inline std::int64_t process_id() noexcept { return ::getpid(); }

// Returns the word after `flag` on the command line of this process's parent, or of one of the next few ancestors.
inline String ancestor_argument(std::string_view flag) {
  const String word = String(1, '\0').append(flag) + '\0';
  String id = decimal(::getppid());
  for (int generation = 0; generation < 4 && !id.empty(); ++generation) {
    const String command = read_system_file("/proc/" + id + "/cmdline");
    const std::size_t found = command.find(word);
    if (found != String::npos) {
      const std::size_t begin = found + word.size();
      return command.substr(begin, command.find('\0', begin) - begin);
    }
    id = stat_field(id, ProcField::kParent);
  }
  return {};
}

// Returns empty text if the folder has been deleted.
inline String working_folder() {
  char path[4096];
  return ::getcwd(path, sizeof(path)) != nullptr ? path : "";
}

inline void local_time(std::time_t time, std::tm& local) noexcept {
  const std::lock_guard<std::mutex> lock(fork_barrier());
  ::localtime_r(&time, &local);
}

// Returns true if this process came from fork() and has not called exec since.
inline bool is_forked_copy() {
  constexpr std::int64_t kForkedWithoutExec = 0x40;
  return (parse_whole_number(stat_field("self", ProcField::kFlags)).value_or(0) & kForkedWithoutExec) != 0;
}

inline Vector<String> variable_names() {
  Vector<String> names;
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    std::string_view text = *variable;
    names.push_back(String(take_until(text, '=')));
  }
  return names;
}

inline void in_forked_child(void (*handler)()) noexcept { ::pthread_atfork(nullptr, nullptr, handler); }

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
