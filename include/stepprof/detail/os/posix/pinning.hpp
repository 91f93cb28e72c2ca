// os/pinning.hpp on POSIX systems.
#pragma once

#include <dlfcn.h>
#include <pthread.h>

#include <mutex>
#include <stepprof/detail/os/modules.hpp>
#include <string>
#include <vector>

namespace stepprof::detail::os {

// Hold it around any walk of the loaded modules: a fork during one hangs the child's next dlopen.
STEPPROF_DETAIL_LOCAL inline std::mutex& module_walk_mutex() {
  static std::mutex mutex;
  static std::once_flag registered;
  std::call_once(registered,
                 [] { ::pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); }); });
  return mutex;
}

STEPPROF_DETAIL_LOCAL inline bool is_in_executable(const ModuleSlot& wanted) {
  bool found = false;
  const std::lock_guard<std::mutex> lock(module_walk_mutex());
  for_each_module([&](const ModuleSlot& slot, const char* path) {
    found = found || (&slot == &wanted && (path == nullptr || *path == '\0'));
  });
  return found;
}

STEPPROF_DETAIL_LOCAL inline void pin_instrumented_libraries() {
  std::vector<std::string> paths;
  {
    const std::lock_guard<std::mutex> lock(module_walk_mutex());
    for_each_module([&paths](ModuleSlot&, const char* path) {
      if (path != nullptr && *path != '\0') paths.emplace_back(path);
    });
  }
  for (const std::string& path : paths) {
    if (void* handle = ::dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE)) ::dlclose(handle);
  }
}

}  // namespace stepprof::detail::os
