#include "read/contents.hpp"

#include <numeric>
#include <stepprof/detail/base/parsing.hpp>

#include "read/strays.hpp"
#include "read/vocabulary.hpp"
#include "read/xplane/findings.hpp"
#include "support/strings.hpp"

namespace stepprof::detail::command {
namespace {

void read_own_facts(const XPlane& plane, const fs::path& path, Contents& contents) {
  const auto fact = [&plane](std::string_view name) { return StatKey(plane, name).integer(plane.stats()); };
  Trace& trace = contents.trace;
  contents.step_event = StatKey(plane, xplane::kStepEventStat).text(plane.stats());
  trace.step_is_made_up = fact(xplane::kMadeUpStat).value_or(0) != 0;

  const auto version = fact(xplane::kFormatVersionStat);
  contents.is_repaired = !version && fact(xplane::kMadeUpStat);
  if (!version) return;
  if (*version > xplane::kFormatVersion) {
    throw BadFile(path,
                  "It has stepprof's format version " + std::to_string(*version) + ", and this command reads up to " +
                      std::to_string(xplane::kFormatVersion) + '.',
                  "Install the stepprof that recorded it, or a newer one.", BadFile::Reason::kNewerFormat);
  }
  contents.is_own = true;
  contents.format_version = *version;
  trace.gpu.source = StatKey(plane, xplane::kGpuSourceStat).text(plane.stats());
  xplane::for_each_fact(trace, [&fact](std::string_view name, auto& field) {
    field = static_cast<std::remove_reference_t<decltype(field)>>(fact(name).value_or(0));
  });
}

void find_extent(Contents& contents) {
  Trace& trace = contents.trace;
  Interval extent{kForever, -kForever};
  const auto include = [&extent](const auto& spans) {
    for (const auto& span : spans) {
      extent = {std::min(extent.begin_ns, span.begin_ns), std::max(extent.end_ns, span.end_ns)};
    }
  };
  for (const Thread& thread : trace.threads) include(thread.events);
  for (const Device& device : trace.gpu.devices) include(device.work);
  for (const auto& program : contents.executions) include(program.second);
  if (extent.begin_ns > extent.end_ns) return;
  trace.begin_ns = extent.begin_ns;
  trace.end_ns = extent.end_ns;
}

// Format 1 counts dropped scopes, but does not say which steps lost them. They were the earliest or the latest.
void mark_steps_that_lack_scopes(Contents& contents) {
  std::vector<Interval> kept;
  for (const Thread& thread : contents.trace.threads) {
    kept.push_back({thread.events.empty() ? kForever : thread.events.front().begin_ns, -kForever});
    for (const Event& event : thread.events) kept.back().end_ns = std::max(kept.back().end_ns, event.end_ns);
  }
  for (Marker& marker : contents.grouped) {
    Step& step = marker.step;
    if (step.thread >= kept.size()) continue;
    step.lacks_scopes = step.begin_ns < kept[step.thread].begin_ns || step.end_ns > kept[step.thread].end_ns;
  }
}

Producer framework_of(const Contents& contents) {
  const std::vector<ScopeSite>& sites = contents.trace.sites;
  const auto is_jax = [](const ScopeSite& site) { return is_jax_call(site.name); };
  return std::any_of(sites.begin(), sites.end(), is_jax) ? Producer::kJax : Producer::kTensorFlow;
}

// Files that state the profile's start count their times from it.
void find_start(const XSpace& space, Contents& contents) {
  const auto states_start = [](const XPlane& plane) {
    return StatKey(plane, "profile_start_time").in(plane.stats()) != nullptr;
  };
  const Nanos origin_ns = contents.clock.origin_ns();
  if (origin_ns >= 0 && origin_ns < kFarthestTime &&
      std::any_of(space.planes().begin(), space.planes().end(), states_start)) {
    contents.started_ns = -origin_ns;
  }
}

}  // namespace

void sort_calls(std::vector<ApiCall>& calls, LaunchIndex& launches) {
  std::vector<std::uint32_t> order(calls.size());
  std::iota(order.begin(), order.end(), 0U);
  std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) { return calls[a].begin_ns < calls[b].begin_ns; });
  std::vector<ApiCall> sorted;
  sorted.reserve(calls.size());
  std::vector<std::uint32_t> moved_to(calls.size());
  for (const std::uint32_t from : order) {
    moved_to[from] = static_cast<std::uint32_t>(sorted.size());
    sorted.push_back(calls[from]);
  }
  calls = std::move(sorted);
  for (auto& launch : launches) launch.second = moved_to[launch.second];
}

void finish_reading(Contents& contents) {
  Trace& trace = contents.trace;
  for (Thread& thread : trace.threads) {
    std::vector<Event>& events = thread.events;
    if (!std::is_sorted(events.begin(), events.end(), comes_before))
      std::stable_sort(events.begin(), events.end(), comes_before);
  }
  const auto begins_before = [](const GpuWork& a, const GpuWork& b) { return a.begin_ns < b.begin_ns; };
  for (Device& device : trace.gpu.devices) {
    if (!std::is_sorted(device.work.begin(), device.work.end(), begins_before))
      std::stable_sort(device.work.begin(), device.work.end(), begins_before);
  }
  if (!contents.is_own) leave_out_strays(trace);
  find_extent(contents);
  if (contents.untimed > 0) {
    trace.findings.push_back({codes::kEventsUntimed,
                              "Left out for an impossible time: " + counted(contents.untimed, "event") + '.',
                              {},
                              {{"events", to_double(contents.untimed)}}});
  }
}

Contents read_contents(const XSpace& space, const fs::path& path) {
  show_progress("analysing " + path.filename().string());
  Contents contents;
  contents.clock = FileClock(space);
  if (!space.hostnames().empty()) contents.trace.host = space.hostnames(0);
  LaunchIndex launches;
  for (const XPlane& plane : space.planes()) {
    if (!is_host_plane(plane)) continue;
    read_own_facts(plane, path, contents);
    read_host_plane(plane, contents, launches);
  }
  for (const Finding& finding : contents.is_own ? stored_findings(space) : Findings()) {
    // The command compares the ranks anew.
    if (!corrects_viewer(finding.code) && finding.code != codes::kStraggler) contents.trace.findings.push_back(finding);
  }
  sort_calls(contents.trace.gpu.calls, launches);
  for (const XPlane& plane : space.planes()) {
    if (starts_with(plane.name(), "/device:")) read_device_plane(plane, contents, launches);
  }
  if (!contents.is_own) contents.trace.producer = framework_of(contents);
  find_start(space, contents);
  finish_reading(contents);
  if (contents.format_version == 1 && contents.trace.dropped.total() > 0) mark_steps_that_lack_scopes(contents);
  return contents;
}

bool is_marker_name(std::string_view name) {
  return starts_with_any(name, {"train", "test", "TraceContext"}) && !contains(name, "/");
}

bool is_input_name(std::string_view name) { return starts_with(name, xplane::kHostInputTile); }

Marker marker_at(Interval span, std::uint32_t thread, std::size_t position) {
  Marker marker;
  marker.group = marker.step.label = static_cast<std::int64_t>(position);
  // Only step 0 of a job is set apart as warming up, and other producers do not say which that is.
  marker.step.index = marker.group + 1;
  marker.step.begin_ns = marker.step.block_begin_ns = span.begin_ns;
  marker.step.end_ns = span.end_ns;
  marker.step.thread = thread;
  return marker;
}

MarkerReader::MarkerReader(const XPlane& plane)
    : group_id(plane, xplane::kGroupId),
      step_name(plane, xplane::kStepName),
      step_number(plane, xplane::kStepNumber),
      index_(plane, xplane::kIndexStat),
      lead_in_(plane, xplane::kLeadInStat),
      aside_before_(plane, xplane::kAsideBeforeStat),
      aside_name_(plane, kAsideNameStat),
      graph_type_(plane, "graph_type"),
      plane_(plane) {
  const Step any;
  xplane::for_each_step_fact(any, [&](std::string_view name, auto) { step_facts_.emplace_back(plane, name); });
}

Marker MarkerReader::read(const XEvent& event, Interval span, std::size_t position) const {
  const Stats& stats = event.stats();
  Marker marker = marker_at(span, 0, position);
  marker.group = group_id.integer(stats).value_or(marker.group);
  Step& step = marker.step;
  // TensorFlow names a step "train 12".
  const std::string_view name = step_name.text(stats);
  const auto named = parse_whole_number(name.substr(name.rfind(' ') + 1));
  step.label = step_number.integer(stats).value_or(named.value_or(marker.group));
  step.index = index_.integer(stats).value_or(step.index);
  step.block_begin_ns =
      span.begin_ns + std::clamp<Nanos>(lead_in_.integer(stats).value_or(0), 0, span.end_ns - span.begin_ns);
  step.aside_before_ns = std::max<Nanos>(aside_before_.integer(stats).value_or(0), 0);
  auto fact = step_facts_.begin();
  xplane::for_each_step_fact(step, [&](std::string_view, auto& field) {
    field = static_cast<std::remove_reference_t<decltype(field)>>((fact++)->integer(stats).value_or(0));
  });
  marker.aside_name = aside_name_.text(stats);
  marker.is_evaluation =
      means_evaluation(metadata_of(plane_, event).name()) || means_evaluation(graph_type_.text(stats));
  return marker;
}

}  // namespace stepprof::detail::command
