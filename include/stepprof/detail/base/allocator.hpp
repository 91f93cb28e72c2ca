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
  T* allocate(std::size_t count) { return static_cast<T*>(os::Heap::take(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t count) noexcept { os::Heap::give(memory, count * sizeof(T)); }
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

// The same as the general traits, less their layers of detection, which are compiled for each type of element. C++23
// forbids this.
#if defined(STEPPROF_DETAIL_IN_JOB) && defined(__GLIBCXX__) && __cplusplus <= 202002L
template <class T>
struct std::allocator_traits<stepprof::detail::Allocator<T>> {
  using allocator_type = stepprof::detail::Allocator<T>;
  using value_type = T;
  using pointer = T*;
  using const_pointer = const T*;
  using void_pointer = void*;
  using const_void_pointer = const void*;
  using difference_type = std::ptrdiff_t;
  using size_type = std::size_t;
  using propagate_on_container_copy_assignment = std::false_type;
  using propagate_on_container_move_assignment = std::false_type;
  using propagate_on_container_swap = std::false_type;
  using is_always_equal = std::true_type;
  template <class Other>
  using rebind_alloc = stepprof::detail::Allocator<Other>;
  template <class Other>
  using rebind_traits = allocator_traits<rebind_alloc<Other>>;

  // NOLINTBEGIN(bugprone-sizeof-expression): T may be a pointer.
  static T* allocate(allocator_type&, size_type count, const void* = nullptr) {
    return static_cast<T*>(stepprof::detail::os::Heap::take(count * sizeof(T)));
  }
  static void deallocate(allocator_type&, T* memory, size_type count) noexcept {
    stepprof::detail::os::Heap::give(memory, count * sizeof(T));
  }
  static constexpr size_type max_size(const allocator_type&) noexcept { return ~size_type{0} / sizeof(T); }
  // NOLINTEND(bugprone-sizeof-expression)

  template <class Item, class... Arguments>
  static void construct(allocator_type&, Item* place,
                        Arguments&&... arguments) noexcept(noexcept(::new (static_cast<void*>(place))
                                                                        Item(std::declval<Arguments>()...))) {
    ::new (static_cast<void*>(place)) Item(std::forward<Arguments>(arguments)...);
  }
  template <class Item>
  static void destroy(allocator_type&, Item* item) noexcept {
    item->~Item();
  }
  static allocator_type select_on_container_copy_construction(const allocator_type&) noexcept { return {}; }
};
#endif
