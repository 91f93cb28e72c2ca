// Gives stepprof's threads tables of descriptors of their own, on Linux.
//
// open() returns the lowest free number. So a thread that shared the program's table would, now and then, take the very
// number that the program is about to get, as in close(0) followed by open(). The program could also close our files.
#pragma once

#if defined(__linux__)
#include <sys/resource.h>
#endif

#include <stepprof/detail/os/system_files.hpp>
#include <stepprof/detail/os/thread.hpp>

namespace stepprof::detail::os {
inline namespace STEPPROF_DETAIL_BACKEND {

#if defined(__linux__)
// Returns whether the calls below are safe to try. A system-call filter may answer one by killing the process, and
// cannot be asked beforehand. But a filter that process 1 has too is a container's, which must let any program run, and
// so answers with an error. Call this on a thread of the program's, because it opens files.
inline bool may_use_own_descriptor_table() {
  const String own = read_system_file("/proc/thread-self/status");
  const std::string_view mode = status_field(own, "Seccomp");
  if (mode.empty() || mode == "0") return !own.empty();
  const std::string_view filters = status_field(own, "Seccomp_filters");
  if (::getpid() != 1)
    return !filters.empty() && filters == status_field(read_system_file("/proc/1/status"), "Seccomp_filters");
  // Process 1 has nothing to compare itself with.
  return filters == "1" &&
         (exists("/.dockerenv") || exists("/run/.containerenv") || std::getenv("KUBERNETES_SERVICE_HOST") != nullptr);
}

// Gives the calling thread, which is one of stepprof's, an empty table. It goes on sharing if the kernel refuses.
inline void use_own_descriptor_table() noexcept {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  constexpr unsigned kFirstClosed = STDERR_FILENO + 1;  // The sanitizer's reports need stderr.
#else
  constexpr unsigned kFirstClosed = 0;
#endif
  constexpr long kCloseRange = 436;
  constexpr unsigned kUnshareFirst = 2;
  if (::syscall(kCloseRange, kFirstClosed, ~0U, kUnshareFirst) != 0) {
    // Before Linux 5.9, the thread gets a copy of the table, and has to empty it.
    if (::syscall(SYS_unshare, CLONE_FILES) != 0) return;
    // Closing 0 first frees that number for the list itself, which the loop then leaves open.
    ::syscall(SYS_close, 0);
    for_each_entry("/proc/thread-self/fd", [](const char* name) {
      if (const long number = std::strtol(name, nullptr, 10); number > 0) ::syscall(SYS_close, number);
    });
  }
  OwnThreads::with_own_descriptors.add(this_thread_id());
}

// For a thread with its own table that opens files through the C library. Sanitizers and preloaded I/O tracers know a
// file by its number alone, and would take ours for the program's. So this fills the numbers that programs mostly use.
inline void occupy_low_descriptors() noexcept {
  rlimit limit{};
  if (!OwnThreads::with_own_descriptors.contains(this_thread_id()) || ::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  const auto last = static_cast<long>(std::min<rlim_t>(limit.rlim_cur / 2, 256));
  const long filler = ::syscall(SYS_openat, AT_FDCWD, "/", O_PATH);
  for (long number = filler; number >= 0 && number < last;) number = ::syscall(SYS_dup, filler);
}
#else
inline bool may_use_own_descriptor_table() noexcept { return false; }
inline void use_own_descriptor_table() noexcept {}
inline void occupy_low_descriptors() noexcept {}
#endif

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
