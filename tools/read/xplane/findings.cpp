#include "read/xplane/findings.hpp"

#include <stepprof/detail/xplane/warnings.hpp>

#include "read/xplane/plane_view.hpp"
#include "support/strings.hpp"

namespace stepprof::detail::command {
namespace {

// Returns the code for a banner of format 1, which stored only sentences. Their wording can no longer change.
std::string code_in_format_1(std::string_view sentence) {
  static constexpr std::pair<std::string_view, Code> kCodes[] = {
      {"the GPU is not traced, so", codes::kGpuNotTraced},
      {"The ranks differ: rank ", codes::kStraggler},
      {"Waiting for input is not measured, whatever", codes::kViewerInputNotMeasured},
      {"\"All others\" is ", codes::kViewerAllOthers},
      {", which skews any average that includes it.", codes::kViewerFirstStep},
      {"This profile was saved while its capture", codes::kViewerInProgress},
      {"No step finished, so", codes::kNoStep},
      {"This capture holds a single step.", codes::kSingleStep},
      {"The median step took under 1 us", codes::kEmptySteps},
      {") lies between steps and is in no", codes::kUnmarkedTime},
      {" gave no timed kernel, so", codes::kLaunchesWithoutKernels},
      {" came with no usable time", codes::kGpuWorkUntimed},
      {"The GPU's clock disagreed", codes::kGpuClockShifted},
      {" found no room, so the GPU's", codes::kGpuRecordsDropped},
      {"The GPU ran copies but no kernel", codes::kGpuRanNoKernel},
      {"No step was traced whole", codes::kGpuNoWholeStep},
      {"The GPU figures leave out the first", codes::kGpuFirstStepsLeftOut},
      {"The GPU figures leave out the last", codes::kGpuLastStepsLeftOut},
      {"Step times and their breakdown are still exact", codes::kEventsDropped},
      {" for lack of room. Raise", codes::kStepsDropped},
      {"x the running median of ", codes::kSlowStep},
      {"no step has ended for ", codes::kStalled}};
  for (const auto& [words, code] : kCodes) {
    if (contains(sentence, words)) return code;
  }
  return codes::kNote;
}

std::string_view name_of_stat(const XPlane& plane, const XStat& stat) {
  const auto found = plane.stat_metadata().find(stat.metadata_id());
  return found == plane.stat_metadata().end() ? std::string_view() : found->second.name();
}

XStat& add_plane_stat(XPlane& plane, const std::string& name) {
  auto& names = *plane.mutable_stat_metadata();
  std::int64_t id = StatKey(plane, name).id().value_or(1);
  while (names.count(id) != 0 && names[id].name() != name) ++id;
  names[id].set_id(id);
  names[id].set_name(name);
  XStat& stat = *plane.add_stats();
  stat.set_metadata_id(id);
  return stat;
}

}  // namespace

Findings stored_findings(const XSpace& space) {
  Findings findings;
  for (const XPlane& plane : space.planes()) {
    for (const XStat& stat : plane.stats()) {
      const std::string_view name = name_of_stat(plane, stat);
      if (name == xplane::kFindingStat) findings.push_back({stat.str_value(), ""});
      if (findings.empty()) continue;
      if (name == xplane::kMessageStat) findings.back().message = stat.str_value();
      if (name == xplane::kSavesStat) findings.back().saves_ns = stat.double_value();
      if (starts_with(name, xplane::kFigurePrefix))
        findings.back().figures.push_back(
            {std::string(name.substr(xplane::kFigurePrefix.size())), stat.double_value()});
    }
  }
  if (!findings.empty()) return findings;
  for (const std::string& banner : space.warnings()) {
    const std::string message = replaced(replaced(replaced(banner, "&#60;", "<"), "&#62;", ">"), "&#38;", "&");
    findings.push_back({code_in_format_1(message), message});
  }
  return findings;
}

void store_findings(const Findings& findings, XSpace& space) {
  XPlane& plane = *std::find_if(space.mutable_planes()->begin(), space.mutable_planes()->end(), is_host_plane);
  const auto is_of_finding = [&plane](const XStat& stat) {
    return starts_with_any(name_of_stat(plane, stat), {xplane::kFindingStat, xplane::kFigurePrefix});
  };
  Stats& stats = *plane.mutable_stats();
  stats.erase(std::remove_if(stats.begin(), stats.end(), is_of_finding), stats.end());
  space.clear_warnings();
  for (const std::string& warning : xplane::warnings_of(findings)) space.add_warnings(warning);
  for (const Finding& finding : findings) {
    add_plane_stat(plane, std::string(xplane::kFindingStat)).set_str_value(finding.code);
    add_plane_stat(plane, std::string(xplane::kMessageStat)).set_str_value(finding.message);
    if (finding.saves_ns) add_plane_stat(plane, std::string(xplane::kSavesStat)).set_double_value(*finding.saves_ns);
    for (const Finding::Figure& figure : finding.figures)
      add_plane_stat(plane, std::string(xplane::kFigurePrefix) + figure.name).set_double_value(figure.value);
  }
}

}  // namespace stepprof::detail::command
