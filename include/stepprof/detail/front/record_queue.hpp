// Records on their way from one writer to one reader, in blocks that circle through a pool.
//
//   pool -> [ read | unread ] -> [ unread ] -> [ unread | free ] -> pool, once read
//                  ^read_                               ^cursor_ ^limit_
#pragma once

#include <atomic>
#include <stepprof/detail/front/block_pool.hpp>

namespace stepprof::detail {

class RecordQueue {
 public:
  // Once it has filled a block, it prefers those of `large_pool`.
  STEPPROF_DETAIL_LOCAL RecordQueue(BlockPool& small_pool, BlockPool& large_pool) noexcept
      : small_(&small_pool), large_(&large_pool) {}
  STEPPROF_DETAIL_LOCAL explicit RecordQueue(BlockPool& pool) noexcept : RecordQueue(pool, pool) {}
  RecordQueue(const RecordQueue&) = delete;
  RecordQueue& operator=(const RecordQueue&) = delete;
  // The writer is gone and everything has been drained.
  STEPPROF_DETAIL_LOCAL ~RecordQueue() {
    if (writing_ != nullptr) writing_->pool->give(writing_);
  }

  // Writer. Room for one record, to be filled and committed; null, and counted as dropped, if the pool is empty.
  STEPPROF_DETAIL_HOT Word* reserve(std::size_t words) noexcept {
    Word* cursor = cursor_.load(std::memory_order_relaxed);
    if (STEPPROF_DETAIL_UNLIKELY(static_cast<std::size_t>(limit_ - cursor) < words)) return next_block();
    if (cursor == nullptr) __builtin_unreachable();  // Spares the caller its test: a queue with room has a block.
    return cursor;
  }

  // Writer. Release pairs with the acquire in published().
  STEPPROF_DETAIL_HOT void commit(Word* record_end) noexcept { cursor_.store(record_end, std::memory_order_release); }

  // Writer.
  STEPPROF_DETAIL_HOT void count_drop() noexcept {
    dropped_.store(dropped_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }

  // Any thread. Blocks that are in use still go back to the pools that they came from.
  STEPPROF_DETAIL_LOCAL void use_pools(BlockPool& small_pool, BlockPool& large_pool) noexcept {
    small_.store(&small_pool, std::memory_order_release);
    large_.store(&large_pool, std::memory_order_release);
  }

  // Reader. The position that everything committed so far lies before.
  STEPPROF_DETAIL_LOCAL const Word* published() const noexcept { return cursor_.load(std::memory_order_acquire); }

  // Reader. Calls consume(begin, end) for each unread run of whole records before `position`.
  template <class Consume>
  void drain(const Word* position, Consume&& consume) {
    if (position == nullptr) return;
    if (reading_ == nullptr) start_reading(first_);
    while (position < reading_->words() || position > limit_of(reading_)) {
      Block* finished = reading_;
      if (read_ != finished->end) consume(read_, finished->end);
      start_reading(finished->next);
      finished->pool->give(finished);
    }
    if (read_ != position) consume(read_, position);
    read_ = position;
  }

  // Reader. How many records found no room since the last call.
  STEPPROF_DETAIL_LOCAL std::uint64_t take_dropped() noexcept {
    const std::uint64_t before = dropped_seen_;
    dropped_seen_ = dropped_.load(std::memory_order_relaxed);
    return dropped_seen_ - before;
  }

 private:
  STEPPROF_DETAIL_HOT static Word* limit_of(Block* block) noexcept {
    return block->words() + block->pool->block_words();
  }

  STEPPROF_DETAIL_COLD Word* next_block() noexcept {
    const bool is_busy = writing_ != nullptr;
    Block* block = (is_busy ? large_ : small_).load(std::memory_order_acquire)->take();
    if (block == nullptr) block = (is_busy ? small_ : large_).load(std::memory_order_acquire)->take();
    if (block == nullptr) {
      count_drop();
      return nullptr;
    }
    // The commit that follows publishes these links.
    if (writing_ == nullptr) {
      first_ = block;
    } else {
      writing_->end = cursor_.load(std::memory_order_relaxed);
      writing_->next = block;
    }
    writing_ = block;
    limit_ = limit_of(block);
    return block->words();
  }

  STEPPROF_DETAIL_LOCAL void start_reading(Block* block) noexcept {
    reading_ = block;
    read_ = block->words();
  }

  // Written by the writer.
  std::atomic<Word*> cursor_{nullptr};
  Word* limit_ = nullptr;
  Block* writing_ = nullptr;
  Block* first_ = nullptr;
  std::atomic<std::uint64_t> dropped_{0};
  std::atomic<BlockPool*> small_;
  std::atomic<BlockPool*> large_;

  // Written by the reader, on a cache line of its own.
  alignas(64) Block* reading_ = nullptr;
  const Word* read_ = nullptr;
  std::uint64_t dropped_seen_ = 0;
};

}  // namespace stepprof::detail
