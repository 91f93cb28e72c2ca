// Implements os/memory.hpp on POSIX systems.
#pragma once

#include <sys/mman.h>

#include <cerrno>
#include <stepprof/detail/base/types.hpp>

namespace stepprof::detail::os {

// Returns zeroed address space that takes memory only where it is touched, or null. It leaves errno alone.
STEPPROF_DETAIL_LOCAL inline void* reserve_memory(std::size_t bytes) noexcept {
  const int saved_errno = errno;
  void* memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  errno = saved_errno;
  return memory == MAP_FAILED ? nullptr : memory;
}

STEPPROF_DETAIL_LOCAL inline void release_memory(void* memory, std::size_t bytes) noexcept { ::munmap(memory, bytes); }

// Faulting memory in by small pages costs more than filling it.
STEPPROF_DETAIL_LOCAL inline void prefer_huge_pages([[maybe_unused]] void* memory,
                                                    [[maybe_unused]] std::size_t bytes) noexcept {
#if defined(MADV_HUGEPAGE)
  const std::size_t lead = -reinterpret_cast<std::uintptr_t>(memory) % kHugePageBytes;
  if (bytes >= lead + kHugePageBytes)
    ::madvise(static_cast<char*>(memory) + lead, (bytes - lead) / kHugePageBytes * kHugePageBytes, MADV_HUGEPAGE);
#endif
}

}  // namespace stepprof::detail::os
