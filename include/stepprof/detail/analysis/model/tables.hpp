// Tables of the time taken by scopes or by kernels.
#pragma once

#include <algorithm>
#include <stepprof/detail/analysis/model/nesting.hpp>
#include <stepprof/detail/analysis/model/timeline.hpp>
#include <stepprof/detail/base/sort.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

struct TimeRow {
  String name;
  Kind kind = Kind::kCompute;
  bool on_other_thread = false;  // True if it ran beside the training thread, and so is no part of a step's time.
  std::uint64_t calls = 0;
  Nanos total_ns = 0;  // A recursive scope counts once.
  Nanos self_ns = 0;
  bool in_aside =
      // True if it ran inside an aside. Its name then starts with the aside's and a slash, and its kind is kAside.
      false;
};

// Merges rows of the same name, drops empty ones, and sorts the rest by self time within three groups: training, then
// asides, then other threads.
inline Vector<TimeRow> ranked(Vector<TimeRow> rows) {
  const auto group = [](const TimeRow& row) { return row.on_other_thread ? 2 : row.kind == Kind::kAside ? 1 : 0; };
  const auto key = [](const TimeRow& row) {
    return 4 * index_of(row.kind) + (row.on_other_thread ? 2U : 0U) + (row.in_aside ? 1U : 0U);
  };
  sort_stably(rows,
              [&](const TimeRow& a, const TimeRow& b) { return a.name != b.name ? a.name < b.name : key(a) < key(b); });
  Vector<TimeRow> table;
  for (TimeRow& row : rows) {
    if (row.calls == 0 && row.total_ns == 0 && row.self_ns == 0) continue;
    if (table.empty() || table.back().name != row.name || key(table.back()) != key(row)) {
      table.push_back(std::move(row));
      continue;
    }
    table.back().calls += row.calls;
    table.back().total_ns += row.total_ns;
    table.back().self_ns += row.self_ns;
  }
  sort_stably(table, [&](const TimeRow& a, const TimeRow& b) {
    return group(a) != group(b) ? group(a) < group(b) : a.self_ns > b.self_ns;
  });
  return table;
}

// Returns a row for each kernel name, with its calls and its time within `interval`.
inline Vector<TimeRow> kernel_table(const Trace& trace, Interval interval = {}) {
  Vector<TimeRow> rows(trace.gpu.names.size());
  for (const Device& device : trace.gpu.devices) {
    for (const GpuWork& work : device.work) {
      if (!is_kernel(work.type)) continue;
      TimeRow& row = rows[work.name];
      if (row.name.empty()) row.name = trace.gpu.names[work.name];
      row.calls += interval.holds(work.begin_ns) ? 1U : 0U;
      row.self_ns = row.total_ns += interval.overlap(work.begin_ns, work.end_ns);
    }
  }
  return ranked(std::move(rows));
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
