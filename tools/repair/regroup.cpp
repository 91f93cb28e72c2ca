// Writes a capture's steps with the SDK's own writer: as a whole file, or as the lines that the overview is computed
// from, which are then copied into another producer's file.
#include <stepprof/detail/xplane/space.hpp>

#include "repair/edits.hpp"

namespace stepprof::detail::command {
namespace {

xplane::WriteAt writer_into(std::string& bytes) {
  return [&bytes](std::uint64_t offset, std::string_view part) {
    bytes.resize(std::max<std::size_t>(bytes.size(), offset + part.size()));
    part.copy(bytes.data() + offset, part.size());
  };
}

// Returns a plane with only a Steps line and a breakdown line, in that order.
XPlane step_lines_of(const Capture& capture, xplane::StepLines::Plane kind, const FileClock& clock,
                     const std::vector<std::int64_t>& line_of_thread) {
  const bool on_gpu = kind == xplane::StepLines::Plane::kGpu;
  std::string bytes;
  xplane::WireWriter wire(writer_into(bytes));
  const Nanos origin_ns = capture.trace.steps.front().begin_ns;
  xplane::PlaneWriter out(wire, origin_ns, origin_ns + clock.origin_ns());
  out.plane(0, "", [&] {
    xplane::StepLines lines(out, capture.trace, on_gpu ? capture.analysis.gpu : capture.analysis.host, kind);
    lines.write_steps(0, [&](const Step& step) {
      if (on_gpu || step.thread >= line_of_thread.size()) return;
      out.stat(out.stat_id(xplane::kThreadLineStat), line_of_thread[step.thread]);
      if (step.index == 0) out.stat(out.stat_id(xplane::kIndexStat), step.index);
      if (step.block_begin_ns > step.begin_ns)
        out.stat(out.stat_id(xplane::kLeadInStat), step.block_begin_ns - step.begin_ns);
      xplane::for_each_step_fact(step, [&out](std::string_view name, auto value) {
        if (static_cast<std::int64_t>(value) != 0) out.stat(out.stat_id(name), static_cast<std::int64_t>(value));
      });
      if (step.aside_before_ns == 0) return;
      out.stat(out.stat_id(xplane::kAsideBeforeStat), step.aside_before_ns);
      out.stat(out.stat_id(kAsideNameStat),
               capture.aside_names[static_cast<std::size_t>(&step - capture.trace.steps.data())]);
    });
    lines.write_breakdown(0);
    if (on_gpu) return;
    out.plane_stat(xplane::kMadeUpStat, capture.trace.step_is_made_up ? 1 : 0);
    out.plane_stat(xplane::kStepEventStat, valid_text(capture.step_event, 1000));
  });
  wire.flush();
  XSpace space;
  space.ParseFromString(bytes);
  return std::move(*space.mutable_planes(0));
}

// Adds an entry under an id that is free, whatever ids the file uses.
template <class Map>
typename Map::mapped_type& add_metadata(Map& map, const typename Map::mapped_type& metadata) {
  auto id = static_cast<std::int64_t>(map.size()) + 1;
  while (map.count(id) != 0) ++id;
  auto& added = map[id] = metadata;
  added.set_id(id);
  return added;
}

std::int64_t free_line_id(const XPlane& plane) {
  std::int64_t id = 1;
  const auto& lines = plane.lines();
  while (std::any_of(lines.begin(), lines.end(), [&id](const XLine& line) { return line.id() == id; })) ++id;
  return id;
}

// Renames the stats and lines from which XProf takes steps, so that it ignores them and no event is lost.
void hide_grouping(XPlane& plane) {
  for (auto& entry : *plane.mutable_stat_metadata()) {
    const std::string& name = entry.second.name();
    if (name == xplane::kGroupId || name == xplane::kStepName || name == xplane::kMadeUpStat ||
        name == xplane::kStepEventStat) {
      entry.second.mutable_name()->append(kHiddenSuffix);
    }
  }
  for (XLine& line : *plane.mutable_lines()) {
    const bool is_steps = line.name() == xplane::kStepsLine || line.id() == xplane::kGpuStepsLineId;
    if (is_steps || line.name() == xplane::kBreakdownLine) line.mutable_name()->append(kHiddenSuffix);
    if (line.id() == xplane::kGpuStepsLineId) line.set_id(free_line_id(plane));
  }
}

// Declares every id that the events use. A damaged file may leave one undeclared, and it must not be given to a new
// name.
void declare_used_ids(XPlane& plane) {
  auto& declared = *plane.mutable_stat_metadata();
  for (const XLine& line : plane.lines()) {
    for (const XEvent& event : line.events()) {
      (*plane.mutable_event_metadata())[event.metadata_id()].set_id(event.metadata_id());
      for (const XStat& stat : event.stats()) declared[stat.metadata_id()].set_id(stat.metadata_id());
    }
  }
}

// Declares the stat "group_id". If any plane lacks it, even one with no events, XProf groups the file anew and spoils
// the steps.
void declare_group_id(XPlane& plane) {
  tensorflow::profiler::XStatMetadata metadata;
  metadata.set_name(std::string(xplane::kGroupId));
  add_metadata(*plane.mutable_stat_metadata(), metadata);
}

// Copies the stats and lines of `source`, under ids that `plane` does not use for anything else.
void copy_lines_into(const XPlane& source, XPlane& plane) {
  std::unordered_map<std::int64_t, std::int64_t> stat_ids;
  for (const auto& [id, metadata] : source.stat_metadata()) {
    const auto known = StatKey(plane, metadata.name()).id();
    stat_ids[id] = known ? *known : add_metadata(*plane.mutable_stat_metadata(), metadata).id();
  }
  std::unordered_map<std::int64_t, std::int64_t> event_ids;
  for (const auto& [id, metadata] : source.event_metadata()) {
    event_ids[id] = add_metadata(*plane.mutable_event_metadata(), metadata).id();
  }
  for (XStat stat : source.stats()) {
    stat.set_metadata_id(stat_ids[stat.metadata_id()]);
    *plane.add_stats() = stat;
  }
  for (const XLine& original : source.lines()) {
    const bool is_gpu_steps = is_gpu_plane(plane) && original.name() == xplane::kStepsLine;
    const std::int64_t id = is_gpu_steps ? xplane::kGpuStepsLineId : free_line_id(plane);
    XLine& line = *plane.add_lines() = original;
    line.set_id(id);
    line.clear_display_id();
    for (XEvent& event : *line.mutable_events()) {
      event.set_metadata_id(event_ids[event.metadata_id()]);
      for (XStat& stat : *event.mutable_stats()) stat.set_metadata_id(stat_ids[stat.metadata_id()]);
    }
  }
}

XPlane& host_plane_of(XSpace& space) {
  const auto found = std::find_if(space.mutable_planes()->begin(), space.mutable_planes()->end(), is_host_plane);
  if (found != space.mutable_planes()->end()) return *found;
  XPlane& added = *space.add_planes();
  added.set_name(std::string(xplane::kHostPlane));
  return added;
}

}  // namespace

std::string encoded(const Capture& capture, const Findings& banners) {
  std::string bytes;
  xplane::write_space(capture.trace, capture.analysis, banners, writer_into(bytes));
  return bytes;
}

void write_steps(XSpace& space, const Capture& capture, const FileClock& clock,
                 const std::vector<std::int64_t>& line_of_thread) {
  for (XPlane& plane : *space.mutable_planes()) {
    hide_grouping(plane);
    declare_used_ids(plane);
    declare_group_id(plane);
  }
  copy_lines_into(step_lines_of(capture, xplane::StepLines::Plane::kHost, clock, line_of_thread), host_plane_of(space));
  if (!capture.analysis.on_gpu()) return;
  const XPlane gpu_lines = step_lines_of(capture, xplane::StepLines::Plane::kGpu, clock, line_of_thread);
  for (XPlane& plane : *space.mutable_planes()) {
    if (is_gpu_plane(plane)) copy_lines_into(gpu_lines, plane);
  }
}

}  // namespace stepprof::detail::command
