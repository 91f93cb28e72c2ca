// What passes between the command and the receiver inside the program. Both ship together, so none of it is public.
#pragma once

#include <stepprof/detail/recorder/config/launcher.hpp>
#include <string>

namespace stepprof::detail::run {

inline constexpr const char* kStepRangeVariable = "STEPPROF_DETAIL_STEP_RANGE";
inline constexpr char kNameSeparator = '\n';
inline constexpr std::size_t kMaxRangesOfKind = 64;

// A flag that gives ranges a kind, and the variable that carries its names.
struct KindFlag {
  Kind kind;
  const char* flag;
  const char* variable;
};

// Where two of them match a range, the later wins, as it does where scopes nest.
inline constexpr KindFlag kKindFlags[] = {{Kind::kWait, "--wait-range", "STEPPROF_DETAIL_WAIT_RANGES"},
                                          {Kind::kInput, "--input-range", "STEPPROF_DETAIL_INPUT_RANGES"},
                                          {Kind::kAside, "--aside-range", "STEPPROF_DETAIL_ASIDE_RANGES"}};

// Names the watcher's file. The receiver writes to it at the first range, and removes it once there is a step or the
// lack of one has been explained.
inline constexpr const char* kStatusFileVariable = "STEPPROF_DETAIL_STATUS_FILE";
// This variable holds the id of the process that the command started, to tell it from its children.
inline constexpr const char* kProgramIdVariable = "STEPPROF_DETAIL_PROGRAM_ID";

// Only the first rank prints messages that hold for the whole job.
inline bool is_first_rank() { return detect_launch(os::environment).rank <= 0; }

// Returns STEPPROF_STEPS, trimmed and in lower case.
inline std::string steps_setting() { return lower_case(trimmed(os::environment("STEPPROF_STEPS"))); }

}  // namespace stepprof::detail::run
