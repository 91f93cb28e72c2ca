// One host's profile with its steps found and analysed: what every subcommand works from.
#pragma once

#include <stepprof/detail/analysis/analysis.hpp>
#include <stepprof/detail/analysis/summary.hpp>

#include "read/contents.hpp"
#include "read/find/locate.hpp"

namespace stepprof::detail::command {

struct Capture {
  Trace trace;
  Analysis analysis;
  Summary summary;
  bool is_own = false;                   // Recorded by stepprof's SDK.
  std::string step_event;                // What the steps were inferred from. Empty if they were marked or made up.
  std::vector<std::string> aside_names;  // What the aside before each step was. Empty if the only step is made up,
  std::vector<std::int64_t> groups;      // as is this: each step's group in the viewer.
  std::vector<std::string> notes;
};

// Finds the steps and analyses them. `step_event` is the user's choice of the event that marks a step, or is empty.
Capture make_capture(Contents contents, const std::string& step_event = {});

// Says where inferred steps come from.
std::string step_event_text(const Capture& capture);

// Both throw BadFile.
void require_events(const Capture& capture, const fs::path& path);
Capture load_capture(const ProfileFile& file);

}  // namespace stepprof::detail::command
