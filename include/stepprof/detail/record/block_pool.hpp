// The memory that records wait in. Any thread takes or gives a block without a lock.
//
// Threads share one pool rather than own a fixed ring each, so a burst on one thread can use all of it, and a thread
// that is nearly idle holds one block.
#pragma once

#include <atomic>
#include <stepprof/detail/record/record.hpp>

namespace stepprof::detail {

inline constexpr std::size_t kBlockBytes = std::size_t{4} << 10U;
inline constexpr std::size_t kBlockWords = kBlockBytes / sizeof(Word) - 3;

struct alignas(Word) Block {
  Block* next;      // Written by the queue's writer as it leaves the block,
  const Word* end;  // as is this.
  std::atomic<std::uint32_t> next_free;
  Word words[kBlockWords];
};

class BlockPool {
 public:
  // `memory` is zeroed, never freed, and may be null.
  BlockPool(void* memory, std::size_t bytes) noexcept
      : blocks_(static_cast<Block*>(memory)), capacity_(memory != nullptr ? bytes / sizeof(Block) : 0) {}

  // Blocks already in use stay in use.
  void limit_to(std::size_t bytes) noexcept {
    const std::size_t blocks = bytes / sizeof(Block);
    limit_.store(blocks < capacity_ ? blocks : capacity_, std::memory_order_relaxed);
  }

  // Null when all are in use. The block given last comes first, as it is the likeliest to be in cache.
  Block* take() noexcept {
    // Acquire pairs with the release in give(): the reader is done with the block.
    std::uint64_t top = top_.load(std::memory_order_acquire);
    while (number_in(top) != 0) {
      Block* block = &blocks_[number_in(top) - 1];
      const std::uint64_t rest = successor(top, block->next_free.load(std::memory_order_relaxed));
      if (top_.compare_exchange_weak(top, rest, std::memory_order_acquire)) return block;
    }
    return take_untouched();
  }

  void give(Block* block) noexcept {
    const auto number = static_cast<std::uint32_t>(block - blocks_ + 1);
    std::uint64_t top = top_.load(std::memory_order_relaxed);
    do {
      block->next_free.store(number_in(top), std::memory_order_relaxed);
    } while (
        !top_.compare_exchange_weak(top, successor(top, number), std::memory_order_release, std::memory_order_relaxed));
  }

  // Takes the page faults of the first `bytes` on the calling thread, so that recording threads do not.
  void warm(std::size_t bytes) noexcept {
    while (touched_.load(std::memory_order_relaxed) * sizeof(Block) < bytes) {
      Block* block = take_untouched();
      if (block == nullptr) return;
      __builtin_memset(block->words, 0, sizeof(block->words));
      give(block);
    }
  }

 private:
  // top_ holds a block's number, from 1, and a count of changes, so that a stale top never passes for the current one.
  static std::uint32_t number_in(std::uint64_t top) noexcept { return static_cast<std::uint32_t>(top); }
  static std::uint64_t successor(std::uint64_t top, std::uint32_t number) noexcept {
    return ((top >> 32U) + 1) << 32U | number;
  }

  Block* take_untouched() noexcept {
    std::size_t index = touched_.load(std::memory_order_relaxed);
    while (index < limit_.load(std::memory_order_relaxed)) {
      if (touched_.compare_exchange_weak(index, index + 1, std::memory_order_relaxed)) return &blocks_[index];
    }
    return nullptr;
  }

  static_assert(std::atomic<std::uint64_t>::is_always_lock_free);

  Block* const blocks_;
  const std::size_t capacity_;
  std::atomic<std::size_t> limit_{0};
  std::atomic<std::size_t> touched_{0};
  std::atomic<std::uint64_t> top_{0};
};

}  // namespace stepprof::detail
