// The process's account of its memory pools. It is kept from the first allocation on, which may come long before any
// back end exists. So it is plain data that starts as zeroed memory, and every module updates it for itself.
#pragma once

#include <stepprof/detail/front/live_table.hpp>
#include <stepprof/detail/front/name_table.hpp>

namespace stepprof::detail {

// The totals of one pool. Any thread may write any field.
struct alignas(64) PoolAccount {
  std::atomic<std::int64_t> bytes;
  std::atomic<std::int64_t> peak_bytes;
  // The highest level since the collector last read it. It is kept during captures, so that dropped records cannot hide
  // a peak.
  std::atomic<std::int64_t> recent_peak_bytes;
  std::atomic<Ticks> recent_peak_at;
  std::atomic<const void*> recent_peak_thread;  // Points to a ThreadState.
  std::atomic<std::int64_t> bytes_after_step;
  std::atomic<std::uint64_t> untracked;  // Counts allocations that the table had no room for.
  std::atomic<std::uint64_t> unmatched;  // Counts frees of addresses that the table did not hold.

  // Where the first unmatched free was. The file is written once, before the line.
  char first_unmatched_file[kMaxTextBytes + 1];
  std::atomic<int> first_unmatched_line;
};

struct Pools {
  static constexpr std::size_t kMaxPools = 64;

  // Gives the table of live allocations its share of STEPPROF_MAX_MB.
  STEPPROF_DETAIL_LOCAL void limit(std::size_t max_mebibytes) noexcept { table.limit(max_mebibytes * kMebibyte / 16); }

  // Calls visit(number, account) for each pool.
  template <class Visit>
  STEPPROF_DETAIL_HOT void for_each(Visit visit) {
    for (std::size_t number = 0, size = names.size(); number < size; ++number) visit(number, accounts[number]);
  }

  std::atomic<bool> is_off;
  std::atomic<bool> was_off;  // If true, the accounts lack whatever happened while profiling was off.
  LiveTable table;
  NameTable<kMaxPools> names;
  PoolAccount accounts[kMaxPools];
};

}  // namespace stepprof::detail
