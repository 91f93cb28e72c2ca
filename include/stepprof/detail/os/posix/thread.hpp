// Implements os/thread.hpp on POSIX systems.
#pragma once

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <stepprof/detail/base/text.hpp>
#include <stepprof/detail/os/cpu_clocks.hpp>
#include <stepprof/detail/os/files.hpp>
#include <stepprof/detail/os/modules.hpp>
#include <stepprof/detail/os/posix/fork_barrier.hpp>
#include <stepprof/detail/os/system_files.hpp>

#if defined(__linux__)
#include <sys/syscall.h>
#endif

namespace stepprof::detail::os {
inline namespace STEPPROF_DETAIL_BACKEND {

inline std::uint32_t this_thread_id() noexcept {
#if defined(__linux__)
  return static_cast<std::uint32_t>(::syscall(SYS_gettid));
#else
  return static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(::pthread_self()));
#endif
}

// Returns empty text if the thread has ended or the system does not say.
inline String name_of_thread(std::uint32_t id) {
  String name = read_system_file("/proc/self/task/" + decimal(id) + "/comm");
  if (!name.empty()) name.pop_back();
  return name;
}

// Returns whether main() has ended with pthread_exit(), and only stepprof's threads are left. They are told by name, as
// another release's recorder may have some too. It does not allocate, because memory may have run out.
inline bool only_own_threads_are_left() noexcept {
  char bytes[4096];
  if (!starts_with(status_field(read_system_file("/proc/self/status", bytes), "State"), "Z")) return false;
  int own = 0;
  int all = 0;
  for_each_entry("/proc/self/task", [&](const char* id) {
    char path[300];
    std::snprintf(path, sizeof(path), "/proc/self/task/%s/comm", id);
    own +=
        std::strtol(id, nullptr, 10) == ::getpid() || starts_with(read_system_file(path, bytes), "stepprof-") ? 1 : 0;
    ++all;
  });
  // The list can miss a thread if others end while it is read, so the kernel's count must agree.
  const auto counted = parse_whole_number(status_field(read_system_file("/proc/self/status", bytes), "Threads"));
  return own == all && counted == all;
}

// Tells whether the thread that made it still exists. Only Linux says when a thread is gone.
class ThreadWatch {
 public:
  bool can_still_record() const noexcept {
    errno = 0;
    return cpu_ns_of_thread(id_) >= 0 || errno != EINVAL;
  }

 private:
  std::uint32_t id_ = this_thread_id();
};

// The default stack of 8 MiB would take much of a small memory cap. Room is added for the program's thread_local
// objects, which every thread's stack has to hold.
inline std::size_t own_stack_bytes() noexcept {
  std::size_t bytes = kMebibyte;
#if defined(__ELF__)
  const auto add = [](dl_phdr_info* loaded, std::size_t, void* total) {
    for (std::size_t i = 0; i < loaded->dlpi_phnum; ++i) {
      if (loaded->dlpi_phdr[i].p_type == PT_TLS) *static_cast<std::size_t*>(total) += loaded->dlpi_phdr[i].p_memsz;
    }
    return 0;
  };
  const std::lock_guard<std::mutex> lock(fork_barrier());
  dl_iterate_phdr(add, &bytes);
#endif
  return bytes;
}

inline int start_unobtrusive_thread(pthread_t& handle, void* (*run)(void*), void* argument) noexcept {
  pthread_attr_t attributes;
  ::pthread_attr_init(&attributes);
  ::pthread_attr_setstacksize(&attributes, own_stack_bytes());
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  const int error = ::pthread_create(&handle, &attributes, run, argument);
  ::pthread_attr_destroy(&attributes);
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (error != 0) return error;
// The creating thread sets this, because behind a pinned real-time trainer the new thread would never get to run.
#if defined(__linux__)
  cpu_set_t every_cpu;
  std::memset(&every_cpu, 0xff, sizeof(every_cpu));
  ::pthread_setaffinity_np(handle, sizeof(every_cpu), &every_cpu);
#endif
  const sched_param normal{};
  ::pthread_setschedparam(handle, SCHED_OTHER, &normal);
  return 0;
}

inline void name_this_thread([[maybe_unused]] const char* name) noexcept {
#if defined(__linux__)
  ::pthread_setname_np(::pthread_self(), name);
#endif
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
