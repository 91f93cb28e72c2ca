// Writes memory pools to the host's plane: their figures for the command, and their events for XProf's Memory Profile.
#pragma once

#include <stepprof/detail/xplane/names.hpp>
#include <stepprof/detail/xplane/plane_writer.hpp>

namespace stepprof::detail::xplane {
inline namespace STEPPROF_DETAIL_BACKEND {

// XProf takes a line with this id for one that it derived itself, so its op stats do not count these events as calls.
inline constexpr std::int64_t kMemoryLineId = -559038732;
// The page lists the allocations in the peak's group. All events get this group, so it lists the whole capture's.
inline constexpr std::int64_t kMemoryGroup = 2147483647;

// These are stats of the host's plane. Each pool starts with kPoolStat, which holds its name, and its figures follow.
inline constexpr std::string_view kPoolStat = "stepprof_pool";
inline constexpr std::string_view kPeakScopeStat = "stepprof_pool_peak_scope";
inline constexpr std::string_view kPeakStepStat = "stepprof_pool_peak_step";
inline constexpr std::string_view kUnknownFreeStat = "stepprof_pool_first_unknown_free";

// Calls visit(name, field) for each integer that every pool has.
template <class AnyFigures, class Visit>
void for_each_pool_fact(AnyFigures& pool, Visit visit) {
  visit("stepprof_pool_peak_bytes", pool.peak_bytes);
  visit("stepprof_pool_job_peak_bytes", pool.job_peak_bytes);
  visit("stepprof_pool_is_exact", pool.is_exact);
  visit("stepprof_pool_growth_bytes_per_step", pool.growth_bytes_per_step);
  visit("stepprof_pool_untracked", pool.untracked);
  visit("stepprof_pool_unknown_frees", pool.unknown_frees);
}

class MemoryEvents {
 public:
  MemoryEvents(PlaneWriter& out, const Trace& trace) : out_(out), trace_(trace) {}

  // Call this outside any line.
  void write() {
    if (trace_.memory.empty()) return;
    for (const MemoryPool& pool : trace_.memory) write_figures(pool.figures);
    allocation_ = out_.declare_event("MemoryAllocation", "MemoryAllocation");
    free_ = out_.declare_event("MemoryDeallocation", "MemoryDeallocation");
    out_.line(kMemoryLineId, "Memory", [this] {
      for (const MemoryPool& pool : trace_.memory) write_events(pool);
    });
  }

 private:
  void write_figures(const PoolFigures& pool) {
    out_.plane_stat(kPoolStat, pool.name);
    for_each_pool_fact(pool, [this](std::string_view name, std::int64_t value) { out_.plane_stat(name, value); });
    if (!pool.peak_scope.empty()) out_.plane_stat(kPeakScopeStat, pool.peak_scope);
    if (pool.peak_step) out_.plane_stat(kPeakStepStat, *pool.peak_step);
    if (!pool.first_unknown_free.empty()) out_.plane_stat(kUnknownFreeStat, pool.first_unknown_free);
  }

  void write_events(const MemoryPool& pool) {
    const PoolFigures& figures = pool.figures;
    const StatId name = out_.stat_id(inert_name(figures.name));
    const auto number = [this](std::string_view stat, std::int64_t value) { out_.stat(out_.stat_id(stat), value); };
    for (const MemoryEvent& event : pool.events) {
      out_.event(event.is_free ? free_ : allocation_, event.at_ns, event.at_ns, [&] {
        out_.stat(out_.stat_id("allocator_name"), name);
        number(kGroupId, kMemoryGroup);
        // The page draws this total and does not sum the events, so it includes what was allocated before the capture.
        number("bytes_allocated", event.total);
        number("peak_bytes_in_use", figures.job_peak_bytes);
        if (event.address == 0 && event.site == ~0U) return;
        number("requested_bytes", event.bytes);
        number("allocation_bytes", event.bytes);
        number("addr", static_cast<std::int64_t>(event.address));
        out_.stat(out_.stat_id(kOperation),
                  out_.stat_id(event.site != ~0U ? inert_name(trace_.sites[event.site].name) : "(no scope)"));
      });
    }
  }

  PlaneWriter& out_;
  const Trace& trace_;
  EventId allocation_ = EventId::kNone;
  EventId free_ = EventId::kNone;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::xplane
