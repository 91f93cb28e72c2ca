// The memory behind the back end's containers. It is not malloc's, for three reasons: the program may hold its
// allocator's lock, or have scopes inside it; and glibc reserves 64 MiB of address space for each thread that calls it.
#pragma once

#include <atomic>
#include <mutex>
#include <stepprof/detail/os/failure.hpp>
#include <stepprof/detail/os/memory.hpp>

namespace stepprof::detail::os {
inline namespace STEPPROF_DETAIL_BACKEND {

#if defined(__SANITIZE_ADDRESS__)
// AddressSanitizer can check only the heap that it has replaced, so such builds use the standard one.
struct Heap {
  static void* allocate(std::size_t bytes) { return ::operator new (bytes, std::align_val_t{64}); }
  static void deallocate(void* memory, std::size_t) noexcept { ::operator delete (memory, std::align_val_t{64}); }
  static std::size_t held_bytes() noexcept { return 0; }
  static void forked() noexcept {}
};
#else
class Heap {
 public:
  // The block is aligned for any type of that size. Call this inside try_run().
  __attribute__((noinline, returns_nonnull)) static void* allocate(std::size_t bytes) {
    void* memory = try_allocate(bytes);
    if (memory == nullptr) out_of_memory();
    return memory;
  }

  __attribute__((noinline)) static void deallocate(void* memory, std::size_t bytes) noexcept {
    if (bytes <= kLargestKept) {
      const std::lock_guard<std::mutex> lock(mutex);
      Shelf& shelf = shelves[shelf_of(bytes)];
      if (bytes <= kLargestCarved || shelf.count < kMostKept) {
        shelf = {new (memory) Spare{shelf.first}, shelf.count + 1};
        return;
      }
    }
    release_memory(memory, rounded(bytes));
    held -= rounded(bytes);
  }

  // Returns the bytes that the heap has taken from the system.
  static std::size_t held_bytes() noexcept { return held; }

  // Call this in a forked child. Another thread may have been halfway through a change, so the lock and the spare
  // blocks are abandoned.
  static void forked() noexcept {
    new (&mutex) std::mutex;
    for (Shelf& shelf : shelves) shelf = {};
    slab = nullptr;
  }

 private:
  // Small blocks are carved from slabs, which are never released. Larger ones are pages of their own, and a few of
  // those are kept, because a rolling capture frees and takes them all the time.
  static constexpr std::size_t kSlabBytes = std::size_t{128} << 10U;
  static constexpr std::size_t kLargestCarved = std::size_t{8} << 10U;
  static constexpr std::size_t kLargestKept = std::size_t{64} << 10U;
  static constexpr std::size_t kMostKept = 16;

  struct Spare {
    Spare* next;
  };
  struct Shelf {
    Spare* first;
    std::size_t count;
  };

  // A shelf holds the free blocks of one size, which is a power of two.
  static std::size_t shelf_of(std::size_t bytes) noexcept {
    return bytes <= 16 ? 4 : 64 - static_cast<std::size_t>(__builtin_clzll(bytes - 1));
  }
  static std::size_t rounded(std::size_t bytes) noexcept {
    if (bytes <= kLargestKept) return std::size_t{1} << shelf_of(bytes);
    // Linux aligns a whole number of huge pages, so that neither end of the block needs small ones.
    return bytes < 4 * kHugePageBytes ? bytes : (bytes + kHugePageBytes - 1) / kHugePageBytes * kHugePageBytes;
  }

  static void* try_allocate(std::size_t bytes) noexcept {
    if (bytes <= kLargestKept) {
      const std::lock_guard<std::mutex> lock(mutex);
      Shelf& shelf = shelves[shelf_of(bytes)];
      if (Spare* spare = shelf.first) {
        shelf = {spare->next, shelf.count - 1};
        return spare;
      }
      if (bytes <= kLargestCarved) return carve(rounded(bytes));
    }
    return hold(rounded(bytes));
  }

  static void* hold(std::size_t bytes) noexcept {
    void* memory = reserve_memory(bytes);
    if (memory == nullptr) return nullptr;
    held += bytes;
    prefer_huge_pages(memory, bytes);
    return memory;
  }

  static void* carve(std::size_t bytes) noexcept {
    const std::size_t alignment = bytes < 64 ? bytes : 64;
    std::size_t at = (slab_used + alignment - 1) / alignment * alignment;
    if (slab == nullptr || at + bytes > kSlabBytes) {
      slab = static_cast<char*>(hold(kSlabBytes));
      at = 0;
    }
    slab_used = at + bytes;
    return slab != nullptr ? slab + at : nullptr;
  }

  static inline std::atomic<std::size_t> held{0};
  static inline std::mutex mutex;  // This mutex guards the other members.
  static inline Shelf shelves[17] = {};
  static inline char* slab = nullptr;
  static inline std::size_t slab_used = 0;
};
#endif

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
