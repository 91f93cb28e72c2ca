// Numbers names from 0 in the order of their first use, and keeps a copy of each. Counts, curves and memory pools each
// have one. Any thread may use it without a lock, and zeroed memory is an empty table.
#pragma once

#include <atomic>
#include <stepprof/detail/front/record.hpp>

namespace stepprof::detail {

template <std::size_t kCapacity>
class NameTable {
 public:
  // Returns the name's slot, or kCapacity if the table is full. `key` is the name's name_key().
  STEPPROF_DETAIL_HOT std::size_t slot_of(std::uint64_t key, std::string_view name) noexcept {
    for (std::size_t slot = 0; slot < kCapacity; ++slot) {
      const std::uint64_t found = keys_[slot].load(std::memory_order_relaxed);
      if (found == key || (STEPPROF_DETAIL_UNLIKELY(found == 0) && claim(slot, key, name))) return slot;
    }
    has_overflowed_.store(true, std::memory_order_relaxed);
    return kCapacity;
  }

  // Returns how many slots can be read. A slot whose name another thread is still copying is not among them.
  STEPPROF_DETAIL_HOT std::size_t size() const noexcept {
    const std::uint64_t unnamed = ~named_.load(std::memory_order_acquire);
    return unnamed != 0 ? static_cast<std::size_t>(__builtin_ctzll(unnamed)) : kCapacity;
  }

  STEPPROF_DETAIL_HOT std::uint64_t key(std::size_t slot) const noexcept { return keys_[slot].load(); }
  STEPPROF_DETAIL_HOT std::string_view name(std::size_t slot) const noexcept { return {names_[slot], sizes_[slot]}; }
  STEPPROF_DETAIL_HOT bool has_overflowed() const noexcept { return has_overflowed_.load(std::memory_order_relaxed); }

 private:
  static_assert(kCapacity <= 64, "named_ has one bit for each slot");

  // Returns false if another thread has just taken the slot for another name.
  STEPPROF_DETAIL_COLD bool claim(std::size_t slot, std::uint64_t key, std::string_view name) noexcept {
    std::uint64_t found = 0;
    if (!keys_[slot].compare_exchange_strong(found, key)) return found == key;
    sizes_[slot] = name.copy(names_[slot], kMaxTextBytes);
    named_.fetch_or(std::uint64_t{1} << slot, std::memory_order_release);
    return true;
  }

  std::atomic<std::uint64_t> named_;  // A slot's bit is set once its name has been copied.
  std::atomic<std::uint64_t> keys_[kCapacity];
  std::atomic<bool> has_overflowed_;
  std::size_t sizes_[kCapacity];
  char names_[kCapacity][kMaxTextBytes];
};

}  // namespace stepprof::detail
