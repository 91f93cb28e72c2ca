// What STEPPROF_ALLOC and STEPPROF_FREE expand to. They run inside allocators, so they never lock, wait or call one.
#pragma once

#include <stepprof/detail/front/allocation_accounts.hpp>
#include <stepprof/detail/front/allocation_record.hpp>
#include <stepprof/detail/front/hub.hpp>

namespace stepprof::detail {

// Sizes past this are mistakes, such as a negative number.
STEPPROF_DETAIL_LOCAL inline constexpr std::uint64_t kLargestAllocation = std::uint64_t{1} << 48U;

STEPPROF_DETAIL_HOT void push_allocation(ThreadState& thread, Ticks at, std::size_t pool, PoolChange change,
                                         std::uint64_t address, std::int64_t bytes, std::int64_t total) noexcept {
  if (Word* record = thread.allocations.reserve(kAllocationWords)) {
    write_allocation(record, at, pool, change, address, bytes, total);
    thread.allocations.commit(record + kAllocationWords);
  }
}

// The back end applies the settings when it starts. Until then, the two variables that matter are read here.
STEPPROF_DETAIL_COLD void apply_variables(Pools& pools) noexcept {
  constexpr long kDefaultMebibytes = 256;
  const char* cap = std::getenv("STEPPROF_MAX_MB");
  const long mebibytes = cap != nullptr ? std::strtol(cap, nullptr, 10) : 0;
  pools.limit(static_cast<std::size_t>(mebibytes > 0 && mebibytes < 1L << 20U ? mebibytes : kDefaultMebibytes));
  pools.is_off.store(is_turned_off(), std::memory_order_relaxed);
}

STEPPROF_DETAIL_COLD Pools* make_pools() noexcept {
  const int saved_errno = errno;
  auto* made = static_cast<Pools*>(os::reserve_memory(sizeof(Pools)));
  Pools* known = nullptr;
  if (made != nullptr) {
    apply_variables(*made);
    if (!hub().pools.compare_exchange_strong(known, made)) os::release_memory(made, sizeof(Pools));
  }
  errno = saved_errno;
  return known != nullptr ? known : made;
}

// Returns null if memory has run out.
STEPPROF_DETAIL_HOT Pools* process_pools() noexcept {
  Pools* pools = hub().pools.load(std::memory_order_acquire);
  return STEPPROF_DETAIL_UNLIKELY(pools == nullptr) ? make_pools() : pools;
}

// Returns true if it raised `peak`.
STEPPROF_DETAIL_HOT bool raise_peak(std::atomic<std::int64_t>& peak, std::int64_t bytes) noexcept {
  for (std::int64_t known = peak.load(std::memory_order_relaxed); known < bytes;) {
    if (peak.compare_exchange_weak(known, bytes, std::memory_order_relaxed)) return true;
  }
  return false;
}

// Nested pools share addresses, so the key includes the pool's number, in bits that addresses do not use.
STEPPROF_DETAIL_HOT std::uint64_t live_key(std::size_t pool, std::uint64_t address) noexcept {
  return (address ^ Word{pool} << 57U) | Word{1} << 63U;
}

// Returns null unless a capture is open.
STEPPROF_DETAIL_HOT ThreadState* recording_thread(Gate bits) noexcept {
  return (bits & kCapturing) != 0 ? this_thread() : nullptr;
}

// An allocation at an address that is still live replaces the earlier one, as after an arena's reset.
STEPPROF_DETAIL_LOCAL __attribute__((noinline)) inline void note_allocation(std::uint64_t key, std::string_view name,
                                                                            std::uint64_t address,
                                                                            std::uint64_t size) noexcept {
  Pools* pools = process_pools();
  if (pools == nullptr || pools->is_off.load(std::memory_order_relaxed) || address == 0) return;
  const std::size_t pool = pools->names.slot_of(key, name);
  if (pool == Pools::kMaxPools) return;
  PoolAccount& account = pools->accounts[pool];
  const auto bytes = static_cast<std::int64_t>(size);
  const std::int64_t replaced =
      size < kLargestAllocation ? pools->table.put(live_key(pool, address), bytes) : LiveTable::kNoRoom;
  if (replaced == LiveTable::kNoRoom) {
    account.untracked.fetch_add(1, std::memory_order_relaxed);
    return;
  }
  const std::int64_t rise = replaced > 0 ? bytes - replaced : bytes;
  const std::int64_t total = account.bytes.fetch_add(rise, std::memory_order_relaxed) + rise;
  raise_peak(account.peak_bytes, total);
  const Gate bits = gate();
  ThreadState* thread = recording_thread(bits);
  if (thread == nullptr) return;
  const Ticks now = read_ticks(bits);
  if (raise_peak(account.recent_peak_bytes, total)) {
    account.recent_peak_at.store(now, std::memory_order_relaxed);
    account.recent_peak_thread.store(thread, std::memory_order_release);
  }
  push_allocation(*thread, now, pool, PoolChange::kAllocation, address, bytes, total);
}

STEPPROF_DETAIL_COLD void note_unmatched_free(PoolAccount& account, std::string_view file, int line) noexcept {
  if (account.unmatched.fetch_add(1, std::memory_order_relaxed) != 0) return;
  file.copy(account.first_unmatched_file, kMaxTextBytes, file.size() > kMaxTextBytes ? file.size() - kMaxTextBytes : 0);
  account.first_unmatched_line.store(line, std::memory_order_release);
}

STEPPROF_DETAIL_LOCAL __attribute__((noinline)) inline void note_free(std::uint64_t key, std::string_view name,
                                                                      std::uint64_t address, const char* file,
                                                                      int line) noexcept {
  Pools* pools = process_pools();
  if (pools == nullptr || pools->is_off.load(std::memory_order_relaxed) || address == 0) return;
  const std::size_t pool = pools->names.slot_of(key, name);
  if (pool == Pools::kMaxPools) return;
  PoolAccount& account = pools->accounts[pool];
  const std::int64_t bytes = pools->table.take(live_key(pool, address));
  if (bytes == LiveTable::kAbsent) return note_unmatched_free(account, file, line);
  const std::int64_t total = account.bytes.fetch_sub(bytes, std::memory_order_relaxed) - bytes;
  const Gate bits = gate();
  if (ThreadState* thread = recording_thread(bits))
    push_allocation(*thread, read_ticks(bits), pool, PoolChange::kFree, address, bytes, total);
}

}  // namespace stepprof::detail
