// The memory of the queues. It is reserved as a session starts, by that session's cap.
#pragma once

#include <atomic>
#include <stepprof/detail/base/containers.hpp>
#include <stepprof/detail/front/block_pool.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// A pool cannot grow, so a larger cap gets a new pool. The old one is kept, because its blocks may still be in use.
class GrowingPool {
 public:
  explicit GrowingPool(std::size_t block_bytes) noexcept : empty_(nullptr, 0, block_bytes), block_bytes_(block_bytes) {}

  BlockPool& get() noexcept { return *current_.load(std::memory_order_acquire); }

  std::size_t touched_bytes() const noexcept { return current_.load(std::memory_order_acquire)->touched_bytes(); }

  // If address space is short, the pool is smaller, and records that find no room are counted as dropped.
  void resize(std::size_t bytes) {
    for (std::size_t wanted = bytes; wanted > get().bytes() + block_bytes_; wanted /= 2) {
      if (void* memory = os::reserve_memory(wanted)) {
        current_.store(new (os::Heap::allocate(sizeof(BlockPool))) BlockPool(memory, wanted, block_bytes_),
                       std::memory_order_release);
      }
    }
    get().limit_to(bytes);
  }

 private:
  BlockPool empty_;
  std::size_t block_bytes_;
  std::atomic<BlockPool*> current_{&empty_};
};

// Most of the threads' memory is in small blocks, because each live thread holds one.
struct EventPools {
  void resize(std::size_t bytes) {
    small_pool.resize(bytes / 4 * 3);
    large_pool.resize(bytes / 4);
  }

  // Only a thread's first block is small, so few of those are needed.
  void warm(std::size_t bytes) noexcept {
    small_pool.get().warm(bytes / 8);
    large_pool.get().warm(bytes);
  }

  GrowingPool small_pool{kSmallBlockBytes};
  GrowingPool large_pool{kLargeBlockBytes};
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
