// Reads the figures of memory pools back from the host's plane.
#pragma once

#include <stepprof/detail/xplane/memory_events.hpp>

#include "read/xplane/plane_view.hpp"

namespace stepprof::detail::command {

inline std::vector<MemoryPool> read_pools(const XPlane& plane) {
  std::vector<MemoryPool> pools;
  for (const XStat& stat : plane.stats()) {
    const auto metadata = plane.stat_metadata().find(stat.metadata_id());
    if (metadata == plane.stat_metadata().end()) continue;
    const std::string& name = metadata->second.name();
    if (name == xplane::kPoolStat) pools.push_back({{printable(stat.str_value())}});
    if (pools.empty()) continue;
    PoolFigures& pool = pools.back().figures;
    if (name == xplane::kPeakScopeStat) pool.peak_scope = valid_text(stat.str_value());
    if (name == xplane::kPeakStepStat) pool.peak_step = stat.int64_value();
    if (name == xplane::kUnknownFreeStat) pool.first_unknown_free = printable(stat.str_value());
    xplane::for_each_pool_fact(pool, [&](std::string_view fact, auto& field) {
      if (name == fact)
        field = static_cast<std::remove_reference_t<decltype(field)>>(std::max<std::int64_t>(stat.int64_value(), 0));
    });
  }
  return pools;
}

}  // namespace stepprof::detail::command
