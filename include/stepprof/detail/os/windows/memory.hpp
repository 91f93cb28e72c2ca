// Implements os/memory.hpp on Windows.
#pragma once

#include <stepprof/detail/os/windows/api.hpp>

namespace stepprof::detail::os {

STEPPROF_DETAIL_LOCAL inline void* reserve_memory(std::size_t bytes) noexcept {
  return win32::allocate_pages(nullptr, bytes, win32::kCommitAndReserve, win32::kReadWrite);
}

STEPPROF_DETAIL_LOCAL inline void prefer_huge_pages(void*, std::size_t) noexcept {}

STEPPROF_DETAIL_LOCAL inline void release_memory(void* memory, std::size_t) noexcept {
  win32::free_pages(memory, 0, win32::kRelease);
}

}  // namespace stepprof::detail::os
