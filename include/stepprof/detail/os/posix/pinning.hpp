// os/pinning.hpp on POSIX systems.
#pragma once

#include <dlfcn.h>

#include <mutex>
#include <stepprof/detail/base/containers.hpp>
#include <stepprof/detail/os/modules.hpp>
#include <stepprof/detail/os/posix/fork_barrier.hpp>

namespace stepprof::detail::os {
inline namespace STEPPROF_DETAIL_BACKEND {

inline bool is_in_executable(const ModuleSlot& wanted) {
  bool found = false;
  const std::lock_guard<std::mutex> lock(fork_barrier());
  for_each_module([&](const ModuleSlot& slot, const char* path) {
    found = found || (&slot == &wanted && (path == nullptr || *path == '\0'));
  });
  return found;
}

inline void pin_instrumented_libraries() {
  Vector<String> paths;
  {
    const std::lock_guard<std::mutex> lock(fork_barrier());
    for_each_module([&paths](ModuleSlot&, const char* path) {
      // A failure must not jump out of the walk, with its locks held.
      if (path != nullptr && *path != '\0') try_run([&] { paths.push_back(String(path)); });
    });
  }
  for (const String& path : paths) {
    if (void* handle = ::dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE)) ::dlclose(handle);
  }
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
