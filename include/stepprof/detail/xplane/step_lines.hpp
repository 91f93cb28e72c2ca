// Writes the two lines from which XProf computes its overview: the steps, and the tiles of their breakdown.
#pragma once

#include <limits>
#include <stepprof/detail/xplane/names.hpp>
#include <stepprof/detail/xplane/plane_writer.hpp>

namespace stepprof::detail::xplane {
inline namespace STEPPROF_DETAIL_BACKEND {

// Returns each step's group id. XProf's GPU page labels steps by it, so the user's numbers are used if they all rise
// and fit in 31 bits.
inline Vector<std::int64_t> group_ids(const Trace& trace) {
  constexpr std::int64_t kLargest = std::numeric_limits<std::int32_t>::max();
  Vector<std::int64_t> ids;
  ids.reserve(trace.steps.size());
  for (const Step& step : trace.steps) {
    if (step.label <= (ids.empty() ? -1 : ids.back()) || step.label > kLargest) break;
    ids.push_back(step.label);
  }
  if (ids.size() == trace.steps.size()) return ids;
  ids.clear();
  const std::int64_t first = trace.steps.front().index % (kLargest / 2);
  for (std::size_t i = 0; i < trace.steps.size(); ++i) ids.push_back(first + static_cast<std::int64_t>(i));
  return ids;
}

class StepLines {
 public:
  enum class Plane : std::uint8_t { kHost, kGpu };

  StepLines(PlaneWriter& out, const Trace& trace, const Timeline& timeline, Plane plane)
      : out_(out),
        trace_(trace),
        timeline_(timeline),
        on_gpu_(plane == Plane::kGpu),
        group_ids_(group_ids(trace)),
        group_id_(out.stat_id(kGroupId)) {}

  // add_stats(step) may add stats of its own to each marker.
  template <class AddStats>
  void write_steps(std::int64_t line_id, AddStats add_stats) {
    const EventId marker = out_.declare_event(kStepEvent, "step");
    const StatId name = out_.stat_id(kStepName);
    const StatId number = out_.stat_id(kStepNumber);
    const StatId is_root = out_.stat_id(kIsRoot);
    out_.line(line_id, kStepsLine, [&] {
      for (const StepFigures& figures : timeline_.steps) {
        const Step& step = trace_.steps[figures.step];
        // XProf drops a step of no length.
        out_.nudged_event(marker, figures.begin_ns, 0, figures.end_ns, figures.duration_ns() == 0 ? 1 : 0, [&] {
          out_.stat(group_id_, group_ids_[figures.step]);
          out_.stat(name, decimal(step.label));
          out_.stat(number, step.label);
          out_.stat(is_root, 1);
          add_stats(step);
        });
      }
    });
  }

  void write_breakdown(std::int64_t line_id) {
    const Tile compute{0, 0, on_gpu_ ? Activity::kDeviceCompute : Activity::kHostCompute};
    declare(compute);
    for (const Tile& tile : timeline_.tiles) declare(tile);
    out_.line(line_id, kBreakdownLine, [&] {
      for (const StepFigures& step : timeline_.steps) {
        // XProf drops a step with no compute, and a picosecond of it is enough.
        int taken_ps = step.spent[compute.activity] == 0 ? 1 : 0;
        if (taken_ps != 0) write_tile(step, {step.begin_ns, step.begin_ns, compute.activity}, 0, taken_ps);
        for (std::size_t i = step.first_tile; i < step.end_tile; ++i, taken_ps = 0)
          write_tile(step, timeline_.tiles[i], taken_ps, 0);
      }
    });
  }

 private:
  // Returns the name by which XProf classifies the tile, or an empty one if it is to count as "All others".
  std::string_view counted_as(const Tile& tile) const {
    switch (tile.activity) {
      case Activity::kInput:
        return on_gpu_ ? kCopyToDevice : kHostInputTile;
      case Activity::kHostCompute:
        return on_gpu_ ? std::string_view() : kComputeTile;
      case Activity::kDeviceCompute:
        return tile.is_16_bit ? k16BitComputeTile : kComputeTile;
      case Activity::kCollective:
        return kCollectiveTile;
      case Activity::kDeviceCopy:
        return kCopyOnDevice;
      case Activity::kOutput:
        return kCopyToHost;
      default:
        return {};
    }
  }

  static std::size_t variant_of(const Tile& tile) noexcept {
    return index_of(tile.activity) * 4 + (tile.is_16_bit ? 2U : 0U) + (tile.gpu_is_idle ? 1U : 0U);
  }

  void declare(const Tile& tile) {
    EventId& id = tile_ids_[variant_of(tile)];
    if (id != EventId::kNone) return;
    const String text = kActivityNames[index_of(tile.activity)].text;
    const std::string_view name = counted_as(tile);
    id = out_.declare_event(name.empty() ? text : name, tile.gpu_is_idle ? "idle during " + text : text);
  }

  void write_tile(const StepFigures& step, const Tile& tile, int begin_ps, int end_ps) {
    out_.nudged_event(tile_ids_[variant_of(tile)], tile.begin_ns, begin_ps, tile.end_ns, end_ps, [&] {
      if (counted_as(tile).empty()) return;
      out_.stat(group_id_, group_ids_[step.step]);
      if (on_gpu_) out_.stat(out_.stat_id(kCorrelationId), 0);
    });
  }

  PlaneWriter& out_;
  const Trace& trace_;
  const Timeline& timeline_;
  bool on_gpu_;
  Vector<std::int64_t> group_ids_;
  StatId group_id_;
  EventId tile_ids_[kActivityCount * 4] = {};
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::xplane
