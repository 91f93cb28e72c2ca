// Reads a plane's stats by name, and its times as nanoseconds that cannot overflow.
#pragma once

#include <stepprof/detail/analysis/model/tables.hpp>
#include <stepprof/detail/xplane/names.hpp>
#include <stepprof/detail/xplane/plane_writer.hpp>

#include "read/contents.hpp"
#include "read/xplane/space_file.hpp"

namespace stepprof::detail::command {

using Stats = google::protobuf::RepeatedPtrField<XStat>;

// `repair` appends this to the name of a line or a stat that XProf is to ignore.
inline constexpr std::string_view kHiddenSuffix = " (original)";
// In a repaired file, this stat of a step names the aside before it.
inline constexpr std::string_view kAsideNameStat = "aside_before";

inline bool is_host_plane(const XPlane& plane) { return starts_with(plane.name(), xplane::kHostPlane); }
inline bool is_gpu_plane(const XPlane& plane) { return starts_with(plane.name(), xplane::kGpuPlanePrefix); }
inline bool is_tpu_plane(const XPlane& plane) { return starts_with(plane.name(), "/device:TPU"); }

inline bool has_events(const XPlane& plane) {
  const auto& lines = plane.lines();
  return std::any_of(lines.begin(), lines.end(), [](const XLine& line) { return !line.events().empty(); });
}

// Reads one stat of one plane by name. Constructing it costs a pass over the plane's names, so do that outside any
// loop.
class StatKey {
 public:
  StatKey(const XPlane& plane, std::string_view name) : plane_(plane) {
    for (const auto& [id, metadata] : plane.stat_metadata()) {
      if (metadata.name() == name && (!id_ || id < *id_)) id_ = id;
    }
  }

  // Returns nothing if the plane does not declare the stat.
  std::optional<std::int64_t> id() const noexcept { return id_; }

  const XStat* in(const Stats& stats) const {
    if (!id_) return nullptr;
    for (const XStat& stat : stats) {
      if (stat.metadata_id() == *id_) return &stat;
    }
    return nullptr;
  }

  std::optional<std::int64_t> integer(const Stats& stats) const {
    const XStat* stat = in(stats);
    if (stat == nullptr) return std::nullopt;
    if (stat->has_uint64_value()) return static_cast<std::int64_t>(stat->uint64_value());
    return stat->has_int64_value() ? std::optional(stat->int64_value()) : std::nullopt;
  }

  std::string_view text(const Stats& stats) const {
    const XStat* stat = in(stats);
    if (stat == nullptr) return {};
    if (!stat->has_ref_value()) return stat->str_value();
    const auto named = plane_.stat_metadata().find(static_cast<std::int64_t>(stat->ref_value()));
    return named == plane_.stat_metadata().end() ? std::string_view() : named->second.name();
  }

 private:
  const XPlane& plane_;
  std::optional<std::int64_t> id_;
};

inline const XEventMetadata& metadata_of(const XPlane& plane, const XEvent& event) {
  const auto found = plane.event_metadata().find(event.metadata_id());
  return found == plane.event_metadata().end() ? XEventMetadata::default_instance() : found->second;
}

inline const std::string& shown_name(const XEventMetadata& metadata) {
  return metadata.display_name().empty() ? metadata.name() : metadata.display_name();
}

// Rounds to the nearest nanosecond, because the writer moves some edges by a few picoseconds, either way.
constexpr Nanos nearest_nanos(std::int64_t picos) noexcept {
  return picos / xplane::kPicosPerNano + picos % xplane::kPicosPerNano / (xplane::kPicosPerNano / 2);
}

// Converts an event's times to nanoseconds since the timestamp of the file's busiest line, which may be a Unix time.
class FileClock {
 public:
  FileClock() = default;
  explicit FileClock(const XSpace& space) {
    int most = 0;
    for (const XPlane& plane : space.planes()) {
      for (const XLine& line : plane.lines()) {
        if (line.events_size() <= most) continue;
        most = line.events_size();
        origin_ns_ = line.timestamp_ns();
      }
    }
  }

  Nanos origin_ns() const noexcept { return origin_ns_; }

  // Returns nothing for an event with no time, a negative length, or a time that picoseconds cannot express.
  std::optional<Interval> span(const XLine& line, const XEvent& event) const noexcept {
    Nanos base = 0;
    std::int64_t end_ps = 0;
    if (event.has_num_occurrences() || event.duration_ps() < 0 ||
        __builtin_sub_overflow(line.timestamp_ns(), origin_ns_, &base) || base < -kFarthestTime ||
        base > kFarthestTime || __builtin_add_overflow(event.offset_ps(), event.duration_ps(), &end_ps)) {
      return std::nullopt;
    }
    const Interval span{base + nearest_nanos(event.offset_ps()), base + nearest_nanos(end_ps)};
    return span.begin_ns < -kFarthestTime || span.end_ns > kFarthestTime ? std::nullopt : std::optional(span);
  }

 private:
  Nanos origin_ns_ = 0;
};

}  // namespace stepprof::detail::command
