// The memory that records wait in. Any thread takes or gives a block without a lock.
//
// Threads share pools rather than own a fixed ring each, so a burst on one thread can use all of the memory, and a
// thread that is nearly idle holds one block.
#pragma once

#include <atomic>
#include <stepprof/detail/front/record.hpp>

namespace stepprof::detail {

class BlockPool;

// The head of a block. Its words follow it.
struct alignas(Word) Block {
  Block* next;  // The queue's writer sets `next` and `end` as it leaves the block.
  const Word* end;
  BlockPool* pool;
  std::atomic<std::uint32_t> next_free;

  STEPPROF_DETAIL_HOT Word* words() noexcept { return reinterpret_cast<Word*>(this + 1); }
};

// Taking a block costs some cache misses, which a large one spreads over more records.
inline constexpr std::size_t kSmallBlockBytes = std::size_t{4} << 10U;
inline constexpr std::size_t kLargeBlockBytes = std::size_t{16} << 10U;

STEPPROF_DETAIL_HOT constexpr std::size_t words_in_block(std::size_t bytes) noexcept {
  return (bytes - sizeof(Block)) / sizeof(Word);
}

class BlockPool {
 public:
  // `memory` must be zeroed and never freed. It may be null.
  STEPPROF_DETAIL_LOCAL BlockPool(void* memory, std::size_t bytes, std::size_t block_bytes = kSmallBlockBytes) noexcept
      : memory_(static_cast<char*>(memory)),
        block_bytes_(block_bytes),
        capacity_(memory != nullptr ? bytes / block_bytes : 0) {}

  STEPPROF_DETAIL_HOT std::size_t block_words() const noexcept { return words_in_block(block_bytes_); }

  STEPPROF_DETAIL_LOCAL std::size_t bytes() const noexcept { return capacity_ * block_bytes_; }

  // Returns how much of the memory has ever been in use, and so is resident.
  STEPPROF_DETAIL_LOCAL std::size_t touched_bytes() const noexcept {
    return touched_.load(std::memory_order_relaxed) * block_bytes_;
  }

  // Blocks already in use stay in use.
  STEPPROF_DETAIL_LOCAL void limit_to(std::size_t bytes) noexcept {
    const std::size_t blocks = bytes / block_bytes_;
    limit_.store(blocks < capacity_ ? blocks : capacity_, std::memory_order_relaxed);
  }

  // Returns null if all blocks are in use. The block that was given back last comes first, as it is likeliest to be in
  // cache.
  STEPPROF_DETAIL_HOT Block* take() noexcept {
    // Acquire pairs with the release in give(): the reader is done with the block.
    std::uint64_t top = top_.load(std::memory_order_acquire);
    while (number_in(top) != 0) {
      Block* block = block_at(number_in(top) - 1);
      const std::uint64_t rest = successor(top, block->next_free.load(std::memory_order_relaxed));
      if (top_.compare_exchange_weak(top, rest, std::memory_order_acquire)) return block;
    }
    return take_untouched();
  }

  STEPPROF_DETAIL_LOCAL void give(Block* block) noexcept {
    const auto offset = static_cast<std::size_t>(reinterpret_cast<char*>(block) - memory_);
    const auto number = static_cast<std::uint32_t>(offset / block_bytes_ + 1);
    std::uint64_t top = top_.load(std::memory_order_relaxed);
    do {
      block->next_free.store(number_in(top), std::memory_order_relaxed);
    } while (
        !top_.compare_exchange_weak(top, successor(top, number), std::memory_order_release, std::memory_order_relaxed));
  }

  // Takes the page faults of the first `bytes` on the calling thread, so that recording threads do not.
  STEPPROF_DETAIL_LOCAL void warm(std::size_t bytes) noexcept {
    while (touched_bytes() < bytes) {
      Block* block = take_untouched();
      if (block == nullptr) return;
      __builtin_memset(block->words(), 0, block_words() * sizeof(Word));
      give(block);
    }
  }

 private:
  // top_ holds a block's number, from 1, and a count of changes, so that a stale top never passes for the current one.
  STEPPROF_DETAIL_HOT static std::uint32_t number_in(std::uint64_t top) noexcept {
    return static_cast<std::uint32_t>(top);
  }
  STEPPROF_DETAIL_HOT static std::uint64_t successor(std::uint64_t top, std::uint32_t number) noexcept {
    return ((top >> 32U) + 1) << 32U | number;
  }

  STEPPROF_DETAIL_HOT Block* block_at(std::size_t index) const noexcept {
    return static_cast<Block*>(static_cast<void*>(memory_ + index * block_bytes_));
  }

  STEPPROF_DETAIL_HOT Block* take_untouched() noexcept {
    std::size_t index = touched_.load(std::memory_order_relaxed);
    while (index < limit_.load(std::memory_order_relaxed)) {
      if (!touched_.compare_exchange_weak(index, index + 1, std::memory_order_relaxed)) continue;
      block_at(index)->pool = this;
      return block_at(index);
    }
    return nullptr;
  }

  static_assert(std::atomic<std::uint64_t>::is_always_lock_free);

  char* const memory_;
  const std::size_t block_bytes_;
  const std::size_t capacity_;
  std::atomic<std::size_t> limit_{0};
  std::atomic<std::size_t> touched_{0};
  std::atomic<std::uint64_t> top_{0};
};

}  // namespace stepprof::detail
