// The ranges between a start and an end, which any thread may give. Ids are never reused, so a stale one is harmless.
#pragma once

#include <atomic>

#include "run/receiver/range.hpp"

namespace stepprof::detail::run {

using RangeId = std::uint64_t;  // No range has the id 0.

class StartedRanges {
 public:
  static constexpr std::size_t kCapacity = 4096;

  struct Slot {
    // The range holds the slot until it has ended, and its starting thread holds it for as long as it needs `ended_at`.
    std::atomic<int> holders{0};
    std::atomic<RangeId> open_id{0};
    std::atomic<Ticks> ended_at{0};
    bool is_step = false;
    bool is_recorded = false;
    Ticks began_at = 0;
    RangeFields fields;

    void release() noexcept { holders.fetch_sub(1, std::memory_order_acq_rel); }
  };

  // fill(slot) runs before any other thread can see the range. Returns 0 if every slot is taken.
  template <class Fill>
  RangeId start(Fill fill) noexcept {
    if (open_count_.load(std::memory_order_relaxed) >= kCapacity) return 0;
    for (std::size_t attempt = 0; attempt < kCapacity; ++attempt) {
      const RangeId id = next_id_.fetch_add(1, std::memory_order_relaxed);
      Slot& slot = slots_[id % kCapacity];
      int none = 0;
      if (!slot.holders.compare_exchange_strong(none, 1, std::memory_order_acquire)) continue;
      open_count_.fetch_add(1, std::memory_order_relaxed);
      slot.ended_at.store(0, std::memory_order_relaxed);
      fill(slot);
      slot.open_id.store(id, std::memory_order_release);
      return id;
    }
    return 0;
  }

  bool is_open(RangeId id) const noexcept {
    return id != 0 && slots_[id % kCapacity].open_id.load(std::memory_order_relaxed) == id;
  }

  // The record goes on the line of the thread that ends the range. Returns whether the range was open and was a step.
  bool end(RangeId id, Ticks now) noexcept {
    Slot& slot = slots_[id % kCapacity];
    if (id == 0 || !slot.open_id.compare_exchange_strong(id, 0, std::memory_order_acquire)) return false;
    const bool is_step = slot.is_step;
    if (ThreadState* thread = slot.is_recorded ? this_thread() : nullptr) slot.fields.push(*thread, slot.began_at, now);
    slot.ended_at.store(now, std::memory_order_relaxed);
    open_count_.fetch_sub(1, std::memory_order_relaxed);
    slot.release();
    return is_step;
  }

 private:
  std::atomic<RangeId> next_id_{1};
  std::atomic<std::size_t> open_count_{0};
  Slot slots_[kCapacity];
};

}  // namespace stepprof::detail::run
