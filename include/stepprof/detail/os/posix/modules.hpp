// os/modules.hpp on POSIX systems. Without ELF no other module is found, and the loader is left to merge their slots.
//
// Symbols cannot do it: -fvisibility=hidden and dlopen both split an inline variable. So each module has one hidden
// pointer, its slot, and an ELF note that says where the slot is. Notes survive stripping and every linker.
#pragma once

#include <atomic>
#include <cstdio>
#include <stepprof/detail/base/types.hpp>

#if defined(__ELF__)
#include <link.h>
#endif

namespace stepprof::detail::os {

using ModuleSlot = std::atomic<void*>;

#if defined(__ELF__)
STEPPROF_DETAIL_LOCAL inline constexpr char kNoteOwner[] = "stepprof";
// The note's type is the release. Releases before 0.2.0 wrote 1.
#define STEPPROF_DETAIL_NOTE_TYPE \
  (STEPPROF_VERSION_MAJOR * 1000000 + STEPPROF_VERSION_MINOR * 1000 + STEPPROF_VERSION_PATCH)

// The assembler's name for the slot, which front/hub.hpp defines.
#define STEPPROF_DETAIL_SLOT_SYMBOL "stepprof_module_slot_" STEPPROF_DETAIL_QUOTE(STEPPROF_DETAIL_RELEASE)

// The "?" flag puts the note in the section group of the calling function, so the linker keeps or drops them together.
STEPPROF_DETAIL_HOT void emit_slot_note() noexcept {
  __asm__ __volatile__(
      ".pushsection .note.stepprof,\"a?\",%%note\n"
      ".balign 4\n"
      ".long 9, 4, " STEPPROF_DETAIL_QUOTE(STEPPROF_DETAIL_NOTE_TYPE) "\n"
      ".asciz \"stepprof\"\n"
      ".balign 4\n"
      ".long " STEPPROF_DETAIL_SLOT_SYMBOL
      " - .\n"
      ".popsection" ::);
}

template <class Visit>
STEPPROF_DETAIL_LOCAL void visit_notes(std::uintptr_t at, std::uintptr_t end, std::uintptr_t alignment,
                                       const char* path, Visit& visit) {
  const auto aligned = [alignment](std::uintptr_t address) __attribute__((always_inline)) {
    return (address + alignment - 1) & ~(alignment - 1);
  };
  while (at + sizeof(ElfW(Nhdr)) <= end) {
    const auto* note = reinterpret_cast<const ElfW(Nhdr)*>(at);
    const std::uintptr_t content = aligned(at + sizeof(*note) + note->n_namesz);
    if (note->n_namesz == sizeof(kNoteOwner) && __builtin_memcmp(note + 1, kNoteOwner, sizeof(kNoteOwner)) == 0) {
      const std::intptr_t offset = *reinterpret_cast<const std::int32_t*>(content);
      auto* slot = reinterpret_cast<ModuleSlot*>(content + static_cast<std::uintptr_t>(offset));
      visit(note->n_type == STEPPROF_DETAIL_NOTE_TYPE ? slot : nullptr, path != nullptr ? path : "");
    }
    at = aligned(content + note->n_descsz);
  }
}

// Calls visit(slot, path) for each loaded module that uses stepprof. The slot is null if the module is of another
// release, and the path is empty for the executable. `visit` must not call the loader, which would deadlock.
template <class Visit>
STEPPROF_DETAIL_LOCAL void for_each_module(Visit visit) {
  const auto on_module = [](dl_phdr_info* loaded, std::size_t, void* context) {
    for (std::size_t i = 0; i < loaded->dlpi_phnum; ++i) {
      const auto& segment = loaded->dlpi_phdr[i];
      if (segment.p_type != PT_NOTE) continue;
      const std::uintptr_t begin = loaded->dlpi_addr + segment.p_vaddr;
      visit_notes(begin, begin + segment.p_memsz, segment.p_align == 8 ? 8 : 4, loaded->dlpi_name,
                  *static_cast<Visit*>(context));
    }
    return 0;
  };
  dl_iterate_phdr(on_module, &visit);
}

#else
#define STEPPROF_DETAIL_SLOT_SYMBOL "_stepprof_module_slot_" STEPPROF_DETAIL_QUOTE(STEPPROF_DETAIL_RELEASE)

inline void emit_slot_note() noexcept {}

template <class Visit>
void for_each_module(Visit) {}
#endif

// Returns whether a module of another release is loaded, and if so copies its path.
STEPPROF_DETAIL_LOCAL inline bool find_module_of_other_release(char (&path)[256]) noexcept {
  bool is_found = false;
  for_each_module([&](const ModuleSlot* slot, const char* its_path) {
    if (slot != nullptr) return;
    is_found = true;
    std::snprintf(path, sizeof(path), "%.255s", its_path);
  });
  return is_found;
}

// Returns the first object in any module's slot for which is_shared() holds, or else what make() returns.
template <class IsShared, class Make>
STEPPROF_DETAIL_LOCAL void* find_or_make_shared(const ModuleSlot&, IsShared is_shared, Make make) noexcept {
  emit_slot_note();
  void* found = nullptr;
  for_each_module([&](ModuleSlot* slot, const char*) {
    void* candidate = slot != nullptr ? slot->load(std::memory_order_acquire) : nullptr;
    if (found == nullptr && candidate != nullptr && is_shared(candidate)) found = candidate;
  });
  return found != nullptr ? found : make();
}

}  // namespace stepprof::detail::os
