// The pools' part of a summary: their order, and what a whole job's take from a capture.
#pragma once

#include <stepprof/detail/analysis/summary.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// The largest first, and resident memory, which holds most of the others, last.
inline void rank_pools(Vector<PoolFigures>& pools) {
  const auto weight = [](const PoolFigures& pool) { return pool.name == kResidentPool ? -1 : pool.peak_bytes; };
  sort_stably(pools, [&](const PoolFigures& a, const PoolFigures& b) { return weight(a) > weight(b); });
}

// Only a capture knows where a peak was reached, and what the devices hold. If it has every step, its figure for growth
// also rests on more readings than the job's.
inline void add_captured_pools(const Summary& capture, Summary& job) {
  for (const PoolFigures& captured : capture.memory) {
    const auto pool = std::find_if(job.memory.begin(), job.memory.end(),
                                   [&](const PoolFigures& known) { return known.name == captured.name; });
    if (pool == job.memory.end()) {
      job.memory.push_back(captured);
      continue;
    }
    if (capture.steps == job.steps) pool->growth_bytes_per_step = captured.growth_bytes_per_step;
    if (pool->peak_bytes != captured.peak_bytes) continue;
    pool->peak_scope = captured.peak_scope;
    pool->peak_step = captured.peak_step;
  }
  rank_pools(job.memory);
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
