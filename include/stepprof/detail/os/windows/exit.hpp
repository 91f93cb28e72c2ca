// Implements os/exit.hpp on Windows.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <stepprof/detail/os/windows/modules.hpp>

// MinGW runs destructor functions before the destructors of static objects, but the first handler to be registered
// last.
#define STEPPROF_DETAIL_EXIT_HOOK constructor(101)

namespace stepprof::detail::os {
inline namespace STEPPROF_DETAIL_BACKEND {

inline bool is_in_executable(const ModuleSlot& slot) noexcept {
  win32::Handle own = nullptr;
  win32::Handle executable = nullptr;
  win32::get_module(win32::kModuleByAddress, &slot, &own);
  win32::get_module(0, nullptr, &executable);
  return own == executable;
}

// Every module has pinned itself as it was loaded.
inline void pin_module(const ModuleSlot&) noexcept {}

// A DLL's own exit handlers run after every other thread has been killed, so it registers with the C library itself.
inline void prepare_exit(const ModuleSlot& slot, void (*stop)()) noexcept {
  // The first number that MinGW prints registers an exit handler. On our thread, during exit, that would deadlock.
  char printed[32];
  const volatile double number = 1.0 / 3;
  std::snprintf(printed, sizeof(printed), "%.12g", number);
#if defined(_UCRT)
  const wchar_t* library = L"ucrtbase.dll";
  const char* function = "_crt_atexit";
#else
  const wchar_t* library = L"msvcrt.dll";
  const char* function = "atexit";
#endif
  win32::Handle module = nullptr;
  if (is_in_executable(slot) || win32::get_module(0, library, &module) == 0) return;
  if (void* at_exit = win32::find_function(module, function)) bit_copy<int (*)(void (*)())>(at_exit)(stop);
}

inline void run_exit_hook(const ModuleSlot& slot, bool, void (*stop)()) noexcept {
  if (is_in_executable(slot)) std::atexit(stop);
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
