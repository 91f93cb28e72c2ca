// The size of each live allocation, by its key. Any thread may use it at any time, with no lock and no allocator.
//
//   level 0 [....xxxx....]                  A key has a short window of slots in each level, and takes the first that
//   level 1 [..............xxxxxxxx......]  is free. So a search ends at a slot that was never used, and a level is
//                                           mapped only once some window has filled in all those before it.
#pragma once

#include <atomic>
#include <stepprof/detail/os/memory.hpp>

namespace stepprof::detail {

// Zeroed memory is an empty table. All modules of the process share one.
class LiveTable {
 public:
  static constexpr std::int64_t kAbsent = -1;
  static constexpr std::int64_t kNoRoom = -2;

  // Levels that are mapped already stay.
  STEPPROF_DETAIL_LOCAL void limit(std::size_t bytes) noexcept { max_bytes_.store(bytes, std::memory_order_relaxed); }
  STEPPROF_DETAIL_LOCAL std::size_t mapped_bytes() const noexcept { return mapped_.load(std::memory_order_relaxed); }

  // `key` must be 2 or more. Returns the size that the key had before, or kAbsent, or kNoRoom.
  STEPPROF_DETAIL_HOT std::int64_t put(std::uint64_t key, std::int64_t bytes) noexcept {
    for (;;) {
      Slot* vacant = nullptr;
      if (Slot* known = find(key, vacant)) return known->bytes.exchange(bytes, std::memory_order_relaxed);
      if (STEPPROF_DETAIL_UNLIKELY(vacant == nullptr)) {
        if (add_level()) continue;
        return kNoRoom;
      }
      std::uint64_t seen = vacant->key.load(std::memory_order_relaxed);
      // Acquire pairs with the release in take(), so the slot's last owner has read its size.
      if (seen > kFreed || !vacant->key.compare_exchange_strong(seen, key, std::memory_order_acquire)) continue;
      vacant->bytes.store(bytes, std::memory_order_relaxed);
      return kAbsent;
    }
  }

  // Removes the key. Returns its size, or kAbsent.
  STEPPROF_DETAIL_HOT std::int64_t take(std::uint64_t key) noexcept {
    Slot* vacant = nullptr;
    Slot* slot = find(key, vacant);
    if (slot == nullptr) return kAbsent;
    const std::int64_t bytes = slot->bytes.load(std::memory_order_relaxed);
    return slot->key.compare_exchange_strong(key, kFreed, std::memory_order_release) ? bytes : kAbsent;
  }

 private:
  static constexpr std::uint64_t kNeverUsed = 0;
  static constexpr std::uint64_t kFreed = 1;
  static constexpr std::size_t kLevels = 8;
  static constexpr std::size_t kFirstLevelBytes = std::size_t{512} << 10U;
  static constexpr std::size_t kWidestWindow = 64;

  // The first slot of a level is a header. Its key is the number of slots at which a probe can start.
  struct Slot {
    std::atomic<std::uint64_t> key;
    std::atomic<std::int64_t> bytes;
  };

  // Returns the key's slot or null, and sets `vacant` to the first slot on the way that could take the key.
  STEPPROF_DETAIL_HOT Slot* find(std::uint64_t key, Slot*& vacant) noexcept {
    std::uint64_t hash = key;
    std::size_t window = 4;
    for (std::atomic<Slot*>& level : levels_) {
      Slot* slots = level.load(std::memory_order_acquire);
      if (slots == nullptr) break;
      hash = (hash ^ hash >> 32U) * 0x9e3779b97f4a7c15U;
      Slot* slot = slots + 1 + ((hash >> 32U) * slots->key.load(std::memory_order_relaxed) >> 32U);
      for (const Slot* end = slot + window; slot != end; ++slot) {
        const std::uint64_t found = slot->key.load(std::memory_order_relaxed);
        if (found == key) return slot;
        if (found <= kFreed && vacant == nullptr) vacant = slot;
        if (found == kNeverUsed) return nullptr;
      }
      if (window < kWidestWindow) window *= 4;
    }
    return nullptr;
  }

  // Adds a level eight times as large as the last, or as large as the limit allows. If threads race, one of them adds
  // it.
  STEPPROF_DETAIL_COLD bool add_level() noexcept {
    std::size_t level = 0;
    std::size_t used = 0;
    for (; level < kLevels && levels_[level].load() != nullptr; ++level)
      used += (levels_[level].load()->key.load() + kWidestWindow) * sizeof(Slot);
    const std::size_t most = max_bytes_.load(std::memory_order_relaxed);
    if (level == kLevels || used + kFirstLevelBytes > most) return false;
    const std::size_t wanted = kFirstLevelBytes << 3 * level;
    const std::size_t bytes = (wanted < most - used ? wanted : most - used) / kFirstLevelBytes * kFirstLevelBytes;
    auto* slots = static_cast<Slot*>(os::reserve_memory(bytes));
    if (slots == nullptr) {
      limit(used);
      return false;
    }
    slots->key.store(bytes / sizeof(Slot) - kWidestWindow, std::memory_order_relaxed);
    Slot* none = nullptr;
    if (levels_[level].compare_exchange_strong(none, slots)) {
      mapped_.fetch_add(bytes, std::memory_order_relaxed);
    } else {
      os::release_memory(slots, bytes);
    }
    return true;
  }

  std::atomic<Slot*> levels_[kLevels];
  std::atomic<std::size_t> max_bytes_;
  std::atomic<std::size_t> mapped_;
};

}  // namespace stepprof::detail
