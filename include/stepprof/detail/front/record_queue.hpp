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
  // The queue starts with a small block. Once that is full, it prefers the blocks of `large_pool`.
  STEPPROF_DETAIL_LOCAL RecordQueue(BlockPool& small_pool, BlockPool& large_pool) noexcept
      : small_(&small_pool), large_(&large_pool) {}
  STEPPROF_DETAIL_LOCAL explicit RecordQueue(BlockPool& pool) noexcept : RecordQueue(pool, pool) {}
  RecordQueue(const RecordQueue&) = delete;
  RecordQueue& operator=(const RecordQueue&) = delete;
  // The writer must have ended, and every record must have been drained.
  STEPPROF_DETAIL_LOCAL ~RecordQueue() {
    if (writing_ != nullptr) writing_->pool->give(writing_);
  }

  // The writer calls this to get room for one record, which it then fills and commits. If the pool is empty, this
  // counts a dropped record and returns null.
  STEPPROF_DETAIL_HOT Word* reserve(std::size_t words) noexcept {
    Word* cursor = cursor_.load(std::memory_order_relaxed);
    if (STEPPROF_DETAIL_UNLIKELY(static_cast<std::size_t>(limit_ - cursor) < words)) return next_block();
    // A queue with room has a block. Telling the compiler so removes the caller's test for null.
    if (cursor == nullptr) __builtin_unreachable();
    return cursor;
  }

  // Only the writer calls this. The release pairs with the acquire in published().
  STEPPROF_DETAIL_HOT void commit(Word* record_end) noexcept { cursor_.store(record_end, std::memory_order_release); }

  // Only the writer calls this.
  STEPPROF_DETAIL_HOT void count_drop() noexcept {
    dropped_.store(dropped_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }

  // Any thread may call this. Blocks that are in use still go back to the pools that they came from.
  STEPPROF_DETAIL_LOCAL void use_pools(BlockPool& small_pool, BlockPool& large_pool) noexcept {
    small_.store(&small_pool, std::memory_order_release);
    large_.store(&large_pool, std::memory_order_release);
  }

  // The reader calls this to get the position just after the last committed record.
  STEPPROF_DETAIL_LOCAL const Word* published() const noexcept { return cursor_.load(std::memory_order_acquire); }

  // The reader calls this. It calls consume(begin, end) for each unread run of whole records before `position`.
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

  // The reader calls this to learn how many records were dropped since its last call.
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

  // The writer writes these members.
  std::atomic<Word*> cursor_{nullptr};
  Word* limit_ = nullptr;
  Block* writing_ = nullptr;
  Block* first_ = nullptr;
  std::atomic<std::uint64_t> dropped_{0};
  std::atomic<BlockPool*> small_;
  std::atomic<BlockPool*> large_;

  // The reader writes these members, so they have their own cache line.
  alignas(64) Block* reading_ = nullptr;
  const Word* read_ = nullptr;
  std::uint64_t dropped_seen_ = 0;
};

}  // namespace stepprof::detail
