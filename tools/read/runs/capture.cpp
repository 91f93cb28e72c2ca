#include "read/runs/capture.hpp"

#include <stepprof/detail/analysis/steps/advice.hpp>

#include "read/infer/steps.hpp"
#include "read/kineto/kineto.hpp"
#include "read/xplane/viewer.hpp"
#include "support/strings.hpp"

namespace stepprof::detail::command {
namespace {

Capture load_xplane(const ProfileFile& file) {
  const SpaceFile parsed(file);
  const XSpace& space = parsed.space();
  Contents contents = read_contents(space, file.path);
  const bool viewer_derives_steps =
      !contents.is_own && !contents.is_repaired && !(contents.roots.empty() && contents.graph_calls.empty());
  Capture capture = make_capture(std::move(contents));
  std::vector<std::string>& notes = capture.notes;
  if (capture.trace.in_progress) {
    notes.emplace_back("It was saved while its capture was still open: the job is running, or was killed.");
  }
  if (has_tpu_work(space)) notes.emplace_back("stepprof does not analyse TPUs, so their time reads as host compute.");
  for (const std::string& error : space.errors()) notes.push_back("Its profiler reports: " + error);
  if (viewer_derives_steps && capture.analysis.on_gpu()) {
    notes.emplace_back(
        "XProf counts these steps only from their first kernel to their last, so it may show them as shorter.");
  }
  if (!parsed.mended_text().empty()) {
    notes.push_back("XProf cannot open it, for text that is not UTF-8: " + parsed.mended_text() +
                    ". stepprof repair mends that.");
  }
  return capture;
}

}  // namespace

std::string step_event_text(const Capture& capture) {
  return "each from one " + in_quotes(capture.step_event, 200) + " to the next";
}

void require_events(const Capture& capture, const fs::path& path) {
  if (capture.is_own || !capture.trace.step_is_made_up || capture.trace.end_ns > capture.trace.begin_ns) return;
  throw BadFile(path, "It holds no timed event.", "Record again, with the profiler on while the loop runs.");
}

Capture load_capture(const ProfileFile& file) {
  Capture capture = file.kineto ? make_capture(read_kineto(file)) : load_xplane(file);
  require_events(capture, file.path);
  capture.trace.host = file.host;
  std::vector<std::string> first_notes;
  if (!capture.step_event.empty()) {
    first_notes.push_back("Its steps are inferred, " + step_event_text(capture) +
                          ". stepprof repair --step-event chooses another event.");
  }
  for (const Finding& finding : capture.summary.findings) {
    // One with a size is advice, which the summary gives. Programs may still look for unmarked time among the notes.
    if (!finding.saves_ns || finding.code == codes::kUnmarkedTime) first_notes.push_back(finding.message);
  }
  capture.notes.insert(capture.notes.begin(), first_notes.begin(), first_notes.end());
  return capture;
}

}  // namespace stepprof::detail::command
