// Implements os/exit.hpp on POSIX systems.
#pragma once

#include <cstdlib>
#include <stepprof/detail/os/library.hpp>

#if defined(__GLIBC__)
#include <cxxabi.h>
#endif

#define STEPPROF_DETAIL_EXIT_HOOK destructor(101)

namespace stepprof::detail::os {
inline namespace STEPPROF_DETAIL_BACKEND {

// A preloaded library may wrap the calls that saving makes, so saving has to come before that library's destructors.
inline bool has_preloads = false;

// Returns the path of the module that has this slot. It is empty for the executable.
inline String path_of_module(const ModuleSlot& wanted) {
  char path[4096] = {};
  without_fork([&] {
    for_each_module([&](const ModuleSlot* slot, std::string_view its_path) {
      if (slot == &wanted) its_path.copy(path, sizeof(path) - 1);
    });
  });
  return path;
}

// Keeps the module that has this slot loaded until the process ends.
inline void pin_module(const ModuleSlot& slot) {
  const String path = path_of_module(slot);
  void* handle = path.empty() ? nullptr : ::dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  if (handle != nullptr) ::dlclose(handle);
}

inline void prepare_exit(const ModuleSlot& slot, void (*stop)()) {
  const char* preloads = std::getenv("LD_PRELOAD");
  has_preloads = preloads != nullptr && *preloads != '\0';
  if (has_preloads && !path_of_module(slot).empty()) std::atexit(stop);
}

inline void run_exit_hook(const ModuleSlot&, bool has_profiler, void (*stop)()) noexcept {
  // Without a profiler the module is not pinned, and this may be its dlclose().
  if (!has_profiler) return;
#if defined(__GLIBC__) && defined(__GLIBCXX__)
  // glibc runs a handler that is registered now after every other module's destructors.
  // ThreadSanitizer drops the argument of a handler that belongs to no module, so none is passed.
  static void (*const pending)() = stop;
  if (!has_preloads && abi::__cxa_atexit([](void*) { pending(); }, nullptr, nullptr) == 0) return;
#endif
  stop();
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
