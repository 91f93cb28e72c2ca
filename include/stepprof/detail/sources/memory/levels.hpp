// The back end's view of the pools: their names, their levels, and what it tells them.
#pragma once

#include <stepprof/detail/analysis/model/memory.hpp>
#include <stepprof/detail/base/text.hpp>
#include <stepprof/detail/front/allocations.hpp>

namespace stepprof::detail::memory {
inline namespace STEPPROF_DETAIL_BACKEND {

// Returns null if the program has reported no allocation.
inline Pools* known_pools() noexcept { return hub().pools.load(std::memory_order_acquire); }

// Returns the pool's name, changed if it would clash with one of stepprof's own pools.
inline String name_of(const Pools& pools, std::size_t pool) {
  const String name = printable(pools.names.name(pool));
  if (name.empty()) return "(unnamed)";
  return name == kResidentPool || starts_with(name, kDevicePoolPrefix) ? name + " (pool)" : name;
}

// Returns the pool's figures from the start of the process until now.
inline PoolFigures figures_of(const Pools& pools, std::size_t pool) {
  const PoolAccount& account = pools.accounts[pool];
  PoolFigures figures{name_of(pools, pool)};
  figures.bytes = account.bytes;
  figures.peak_bytes = figures.job_peak_bytes = account.peak_bytes;
  figures.untracked = static_cast<std::int64_t>(account.untracked);
  figures.is_exact = figures.untracked == 0 && !pools.was_off;
  // If tracking was ever off, a free without its allocation is no mistake.
  if (!pools.was_off)
    figures.unknown_frees = std::max<std::int64_t>(static_cast<std::int64_t>(account.unmatched) - figures.untracked, 0);
  if (const int line = figures.is_exact ? account.first_unmatched_line.load() : 0)
    figures.first_unknown_free = printable(account.first_unmatched_file) + ':' + decimal(line);
  return figures;
}

inline void apply_settings(bool is_off, std::size_t max_mebibytes) noexcept {
  Pools* pools = process_pools();
  if (pools == nullptr) return;
  pools->limit(max_mebibytes);
  if (pools->is_off.exchange(is_off) && !is_off) pools->was_off = true;
}

// The training thread calls this. Reading the level at the same point of each step shows growth, whatever a step
// allocates and frees.
STEPPROF_DETAIL_HOT void step_ended(ThreadState& thread, Ticks now, bool is_recorded) noexcept {
  Pools* pools = known_pools();
  if (pools == nullptr) return;
  pools->for_each([&](std::size_t pool, PoolAccount& account) {
    const std::int64_t bytes = account.bytes.load(std::memory_order_relaxed);
    account.bytes_after_step.store(bytes, std::memory_order_relaxed);
    if (is_recorded) push_allocation(thread, now, pool, PoolChange::kLevel, 0, 0, bytes);
  });
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::memory
