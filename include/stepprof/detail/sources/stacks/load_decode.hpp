// Decodes a snapshot's readings of the process into its load during the capture.
#pragma once

#include <cstring>
#include <stepprof/detail/recorder/clock/tick_rate.hpp>
#include <stepprof/detail/recorder/records/snapshot.hpp>
#include <stepprof/detail/sources/stacks/load_record.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

inline Load decode_load(const Snapshot& snapshot, double ns_per_tick) {
  Load load;
  stacks::LoadRecord before{};
  for_each_record(snapshot[Track::kLoad].chunks, [&](RecordView view) {
    stacks::LoadRecord record{};
    std::memcpy(static_cast<void*>(&record), view.words(), sizeof(record));
    if (record.at < snapshot.range.from || record.at > snapshot.range.to) return;
    if (before.at == record.begin)
      stacks::add_load(before.totals, record.totals, ticks_to_nanos(record.at - record.begin, ns_per_tick), load);
    before = record;
  });
  return load;
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
