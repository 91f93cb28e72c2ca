// Names the curves, and turns their points into records. It touches no file, and is told the time.
#pragma once

#include <stepprof/detail/analysis/model/memory.hpp>
#include <stepprof/detail/sources/curves/curve_points.hpp>
#include <stepprof/detail/sources/curves/event_records.hpp>
#include <stepprof/detail/sources/steps/counts.hpp>

namespace stepprof::detail::curves {
inline namespace STEPPROF_DETAIL_BACKEND {

struct Moment {
  Ticks ticks;
  double unix_seconds;
};

class Encoder {
 public:
  Encoder(CurvePoints& points, const Counts& counts, const CurveValues& values, const TickRate& rate) noexcept
      : points_(points), counts_(counts), values_(values), rate_(rate) {}

  // Returns the records for the points that have come since the last call. The pools' levels are added to the latest
  // point.
  String take_records(Moment now, const Vector<PoolFigures>& pools) {
    const Vector<CurveScalar> scalars = points_.take();
    std::size_t latest = scalars.size();
    for (std::size_t i = 0; i < scalars.size(); ++i) {
      if (scalars[i].series == index_of(Series::kStep)) latest = i;
    }
    String records;
    String summary;
    for (std::size_t i = 0; i < scalars.size(); ++i) {
      const CurveScalar& scalar = scalars[i];
      add_scalar(summary, head_of(scalar.series), scalar.value);
      if (i == latest) add_levels(pools, summary);
      if (i + 1 < scalars.size() && scalars[i + 1].position == scalar.position) continue;
      const double seconds = now.unix_seconds - ratio(rate_.to_nanos(now.ticks - scalar.at), kSecond);
      add_record(records, seconds, scalar.position, EventField::kSummary, summary);
      summary.clear();
    }
    points_.set_point_bytes(tag_bytes_ + level_bytes_);
    return records;
  }

 private:
  // Outside a capture nothing is known of a GPU, which may be far behind the host. So the tag of each time says that it
  // is the host's.
  static constexpr const char* kOwnTags[index_of(Series::kFirstCount)] = {
      "host_time/input_ms",         "host_time/host_compute_ms",
      "host_time/wait_ms",          "host_time/aside_ms",
      "host_time/step_ms",          "host_time/slowest_step_ms",
      "host_time/between_steps_ms", "throughput/steps_per_wall_second"};

  String tag_of(std::size_t series) const {
    if (series < index_of(Series::kFirstCount)) return kOwnTags[series];
    if (series < index_of(Series::kFirstValue))
      return "throughput/" + counts_.names()[series - index_of(Series::kFirstCount)] + "_per_wall_second";
    const String name = values_.name(series - index_of(Series::kFirstValue));
    return name.empty() ? "unnamed" : name;
  }

  const String& head_of(std::size_t series) {
    String& head = heads_[series];
    if (!head.empty()) return head;
    const String tag = tag_of(series);
    tag_bytes_ += tag.size() + kMostScalarOverhead;
    return head = scalar_head(tag);
  }

  void add_levels(const Vector<PoolFigures>& pools, String& summary) {
    const std::size_t before = summary.size();
    for (const PoolFigures& pool : pools)
      add_scalar(summary, scalar_head("memory/" + pool.name + "_MiB"),
                 static_cast<float>(ratio(pool.bytes, kMebibyte)));
    level_bytes_ = summary.size() - before;
  }

  CurvePoints& points_;
  const Counts& counts_;
  const CurveValues& values_;
  const TickRate& rate_;
  std::array<String, index_of(Series::kFirstValue) + CurveValues::kMaxCurves> heads_;
  // The sum of these sizes is the most that a point takes in the file.
  std::size_t tag_bytes_ = 0;
  std::size_t level_bytes_ = 0;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::curves
