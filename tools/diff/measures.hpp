// All that diff keeps of one job: its wall time a step, and the parts of that.
#pragma once

#include <set>

#include "diff/change.hpp"
#include "diff/jobs.hpp"
#include "read/runs/capture.hpp"

namespace stepprof::detail::command {

// Each splits the time in its own way.
enum class Group : std::uint8_t { kWall, kTraining, kClass, kThread, kScope, kAside, kFunction, kKernel };

struct Part {
  Group group;
  std::string name;
  bool is_beside_steps = false;  // On other threads, so the step may not have waited for it.
  bool is_within_aside = false;  // The aside has a row too, which includes this one's time.

  auto key() const { return std::tie(group, name, is_beside_steps, is_within_aside); }
  bool operator<(const Part& other) const { return key() < other.key(); }
};

// These three sum to the wall time,
inline constexpr const char* kTrainingPart = "training";
inline constexpr const char* kAsidesPart = "asides";
inline constexpr const char* kBetweenPart = "time between steps";
// and these two to the training time.
inline constexpr const char* kMedianPart = "median";
inline constexpr const char* kTailPart = "tail";
// These three sum to the step.
inline constexpr const char* kRunningPart = "running";
inline constexpr const char* kBlockedPart = "blocked";
inline constexpr const char* kRunnablePart = "waiting for a core";

struct JobMeasures {
  std::string name;
  fs::path path;
  std::string heading;
  std::vector<std::string> notes;
  Summary totals;  // Of the whole job if it has a summary, else of the capture.

  // Of the capture, if there is one.
  std::optional<bool> on_gpu;
  bool step_is_made_up = false;
  bool has_running_stacks = false;
  std::string step_event;

  Measured wall;
  std::map<Part, Measured> parts;
  std::set<Group> groups;  // Those that were measured, so that a missing part took no time.

  // The user's counts outside asides, for one step.
  std::map<std::string, double> counts() const;
  void scale(double factor);
};

// A gate refuses a job of which any part is unreadable.
Failure partly_unreadable(const fs::path& path);

// Throws.
JobMeasures measure(const Job& job, bool is_gate);

// The capture's share of measure(): each part's time in each block of steps.
void add_series(const Capture& capture, JobMeasures& measures);

}  // namespace stepprof::detail::command
