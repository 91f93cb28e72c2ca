// The process's account of its memory pools. It is kept from the first allocation on, which may come long before any
// back end exists, so it is plain data that starts as zeroed memory and that every module updates for itself.
#pragma once

#include <stepprof/detail/front/live_table.hpp>
#include <stepprof/detail/front/payload.hpp>
#include <stepprof/detail/front/record.hpp>

namespace stepprof::detail {

// Never 0. Names are told apart by this alone.
STEPPROF_DETAIL_HOT constexpr std::uint64_t pool_key(std::string_view name) noexcept {
  std::uint64_t key = 0xcbf29ce484222325U;
  for (std::size_t i = 0; i < name.size() && i < kMaxTextBytes; ++i)
    key = (key ^ static_cast<unsigned char>(name[i])) * 0x100000001b3U;
  return key | std::uint64_t{1} << 63U;
}

// Any thread writes any of it.
struct alignas(64) PoolAccount {
  std::atomic<std::int64_t> bytes;
  std::atomic<std::int64_t> peak_bytes;
  // The highest level while recording since the collector last looked, so that dropped records cannot hide a peak.
  std::atomic<std::int64_t> recent_peak_bytes;
  std::atomic<Ticks> recent_peak_at;
  std::atomic<const void*> recent_peak_thread;  // A ThreadState.
  std::atomic<std::int64_t> bytes_after_step;
  std::atomic<std::uint64_t> untracked;  // Allocations that the table had no room for.
  std::atomic<std::uint64_t> unmatched;  // Frees that it did not know.

  // Each text is written once, before its flag or its bit in Pools::named is set.
  char name[kMaxTextBytes + 1];
  char first_unmatched_file[kMaxTextBytes + 1];
  std::atomic<int> first_unmatched_line;
};

struct Pools {
  static constexpr std::size_t kMaxPools = 64;

  // The table's share of STEPPROF_MAX_MB.
  STEPPROF_DETAIL_LOCAL void limit(std::size_t max_mebibytes) noexcept { table.limit(max_mebibytes * kMebibyte / 16); }

  // kMaxPools once there are too many.
  STEPPROF_DETAIL_HOT std::size_t number_of(std::uint64_t key, const Site& site) noexcept {
    const std::size_t first = key % kMaxPools;
    return keys[first].load(std::memory_order_relaxed) == key ? first : find_or_add(key, site);
  }

  // Calls visit(number, account).
  template <class Visit>
  STEPPROF_DETAIL_HOT void for_each(Visit visit) {
    for (std::uint64_t left = named.load(std::memory_order_acquire); left != 0; left &= left - 1) {
      const auto number = static_cast<std::size_t>(__builtin_ctzll(left));
      visit(number, accounts[number]);
    }
  }

  std::atomic<bool> is_off;
  std::atomic<bool> was_off;  // Then the accounts lack whatever happened meanwhile.
  std::atomic<bool> has_too_many;
  std::atomic<std::uint64_t> named;  // A bit for each account.
  LiveTable table;
  std::atomic<std::uint64_t> keys[kMaxPools];
  PoolAccount accounts[kMaxPools];

 private:
  STEPPROF_DETAIL_LOCAL __attribute__((noinline)) std::size_t find_or_add(std::uint64_t key,
                                                                          const Site& site) noexcept {
    for (std::size_t tried = 0; tried < kMaxPools; ++tried) {
      const std::size_t number = (key + tried) % kMaxPools;
      std::uint64_t found = keys[number].load(std::memory_order_relaxed);
      if (found == 0 && keys[number].compare_exchange_strong(found, key)) {
        std::string_view(site.name, site.name_size).copy(accounts[number].name, kMaxTextBytes);
        named.fetch_or(std::uint64_t{1} << number, std::memory_order_release);
        return number;
      }
      if (found == key) return number;
    }
    has_too_many.store(true, std::memory_order_relaxed);
    return kMaxPools;
  }
};

}  // namespace stepprof::detail
