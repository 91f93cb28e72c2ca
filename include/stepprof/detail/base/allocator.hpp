// The allocator of the back end's containers: stepprof's own heap inside a job, and the standard one elsewhere.
#pragma once

#include <memory>
#include <new>
#include <stepprof/detail/os/heap.hpp>
#include <type_traits>
#include <utility>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

#if defined(STEPPROF_DETAIL_IN_JOB)
template <class T>
struct Allocator {
  using value_type = T;

  Allocator() = default;
  template <class Other>
  Allocator(const Allocator<Other>&) noexcept {}  // NOLINT(google-explicit-constructor): containers convert it.

  // NOLINTBEGIN(bugprone-sizeof-expression): T may be a pointer.
  T* allocate(std::size_t count) { return static_cast<T*>(os::Heap::allocate(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t count) noexcept { os::Heap::deallocate(memory, count * sizeof(T)); }
  // NOLINTEND(bugprone-sizeof-expression)

  bool operator==(const Allocator&) const noexcept { return true; }
  bool operator!=(const Allocator&) const noexcept { return false; }
};
#else
template <class T>
using Allocator = std::allocator<T>;
#endif

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
