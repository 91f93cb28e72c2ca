// Implements os/modules.hpp on Windows. Exporting a symbol would change what else a DLL exports, so modules find each
// other through shared memory that is named after the process.
#pragma once

#include <atomic>
#include <cstdio>
#include <stepprof/detail/os/windows/api.hpp>

#define STEPPROF_DETAIL_SLOT_SYMBOL "stepprof_module_slot_" STEPPROF_DETAIL_QUOTE(STEPPROF_DETAIL_RELEASE)

namespace stepprof::detail::os {

using ModuleSlot = std::atomic<void*>;

// Each release has a page of its own, and cannot see another's.
inline bool find_module_of_other_release(char (&)[256]) noexcept { return false; }

// The loader runs one module's constructors at a time. The module is pinned for good, because MinGW may free its
// thread_local objects, as a thread ends, with code that lies in the module.
template <class IsShared, class Make>
void* find_or_make_shared(const ModuleSlot& own, IsShared, Make make) noexcept {
  win32::Handle module = nullptr;
  win32::get_module(win32::kModuleByAddress | win32::kPinModule, &own, &module);
  char name[64];
  std::snprintf(name, sizeof(name), "Local\\stepprof-" STEPPROF_VERSION_STRING "-%u", win32::process_id());
  const win32::Handle page = win32::create_mapping(-1, nullptr, win32::kReadWrite, 0, sizeof(void*), name);
  auto* shared = static_cast<void**>(page != nullptr ? win32::map_view(page, win32::kMapForWriting, 0, 0, 0) : nullptr);
  if (shared == nullptr) return make();
  if (*shared == nullptr) *shared = make();
  return *shared;
}

}  // namespace stepprof::detail::os
