// The names and numbers that have a meaning to XProf, each with its effect.
#pragma once

#include <algorithm>
#include <stepprof/detail/analysis/model/timeline.hpp>
#include <stepprof/detail/analysis/model/trace.hpp>
#include <stepprof/detail/base/text.hpp>
#include <stepprof/detail/xplane/own_names.hpp>
#include <string_view>

namespace stepprof::detail::xplane {
inline namespace STEPPROF_DETAIL_BACKEND {

// These name the parts of the log folder. XProf does not find a profile anywhere else.
inline constexpr std::string_view kRunsFolder = "plugins/profile";
inline constexpr std::string_view kFileSuffix = ".xplane.pb";
// Older TensorBoards list only a folder that has an event file. An empty one will do.
inline constexpr std::string_view kEventFile = "events.out.tfevents.0.stepprof.profile-empty";
// While this is in a run's folder, the viewer answers from its cache even after the profile has been replaced.
inline constexpr std::string_view kCacheMarker = "cache_version.txt";

// Returns true for a file in which the viewer has cached the data of a page.
inline bool is_cached_result(std::string_view name) noexcept {
  return !contains(name, ".xplane") &&
         ((contains(name, ".op_stats") && ends_with(name, ".pb")) || ends_with(name, ".SSTABLE"));
}

// Returns whether the viewer made this file in a run's folder, and can make it again.
inline bool is_cache_file(std::string_view name) noexcept {
  return name == kCacheMarker || name == ".cached_tools.json" || is_cached_result(name);
}

inline constexpr std::string_view kHostPlane = "/host:CPU";
// If a plane with this prefix exists, the overview ignores the host's events. If it has no steps, the page has none.
inline constexpr std::string_view kGpuPlanePrefix = "/device:GPU:";
// A GPU's steps are read from this line only. It is 0xdeadbeef as a signed 32-bit number; unsigned does not work.
inline constexpr std::int64_t kGpuStepsLineId = -559038737;
inline constexpr std::string_view kStepsLine = "Steps";
inline constexpr std::string_view kCountersLine = "_counters_";  // Its events are drawn as curves.

// A file with any group_id is taken as already grouped, and only events that carry one count toward a step. stepprof
// gives it to steps and their tiles alone, so the overview shows stepprof's analysis and no user's name can upset it.
inline constexpr std::string_view kGroupId = "group_id";
inline constexpr std::string_view kStepName = "step_name";  // Makes an event a step marker, and labels it.
inline constexpr std::string_view kStepNumber = "step_num";
inline constexpr std::string_view kIsRoot = "_r";
inline constexpr std::string_view kCorrelationId = "correlation_id";  // Without it a GPU event does not count.
inline constexpr std::string_view kOperation = "tf_op";               // Puts a GPU event into the op tables.
inline constexpr std::string_view kKernelDetails = "kernel_details";  // Puts a GPU event into the kernel table.
inline constexpr std::string_view kCopyDetails = "memcpy_details";
inline constexpr std::string_view kShape = "shape";  // A value that contains "half" marks a kernel as 16-bit.
// A flow draws an arrow. Its value is the arrow's number times four, plus kFlowOut at its start or kFlowIn at its end.
inline constexpr std::string_view kFlow = "flow";
inline constexpr std::uint64_t kFlowOut = 2;
inline constexpr std::uint64_t kFlowIn = 1;
// These two put an event into the input pipeline analysis. A stage's id must differ from every event's metadata id.
inline constexpr std::string_view kStageId = "_ipl_stage_id";
inline constexpr std::string_view kStageCategory = "_ipl_stage_cat";
inline constexpr std::uint64_t kFirstStageId = std::uint64_t{1} << 27U;
inline constexpr std::string_view kStageOnStepThread = "read";
inline constexpr std::string_view kStageOnOtherThread = "preprocessing";

// These names decide how the overview classifies a tile. It drops a step with no compute tile, and counts a tile with
// no group_id as "All others". Its GPU page has no class for a stall, so a wait for input is named as a copy to the
// device.
inline constexpr std::string_view kHostInputTile = "IteratorGetNext";
inline constexpr std::string_view kComputeTile = "compute";
inline constexpr std::string_view k16BitComputeTile = "compute fp16";
inline constexpr std::string_view kCopyToDevice = "MemcpyHToD";
inline constexpr std::string_view kCopyToHost = "MemcpyDToH";
inline constexpr std::string_view kCopyOnDevice = "MemcpyDToD";
inline constexpr std::string_view kCollectiveTile = "nccl";

// Returns the name without the colons that would make XProf take it for an op, and without markup, because XProf
// inserts it into HTML.
inline String inert_name(std::string_view name) {
  String text;
  for (const char c : printable(name)) {
    if (c == '<') {
      text += "\xE2\x80\xB9";
    } else if (c == '>') {
      text += "\xE2\x80\xBA";
    } else {
      text += c == ':' || c == '#' ? '.' : c;
    }
  }
  return text.empty() ? "(unnamed)" : text;
}

// Returns the event name for an input scope. Its stage stats already make it an op, and XProf would lose time if its
// name did too. A leading space keeps it from matching XProf's own event names, which are all capitalised.
inline String stage_name(std::string_view name) {
  const String text = inert_name(name);
  return text[0] >= 'A' && text[0] <= 'Z' ? ' ' + text : text;
}

// Returns an event name that XProf takes for an op: "path:Type" if the name is a valid path, and otherwise "any text:".
// The user sees the display name, so this one is free to differ.
inline String operation_name(std::string_view name, std::string_view type) {
  const auto is_alphanumeric = [](char c) { return is_letter(c) || is_digit(c); };
  const auto is_special = [&](char c) { return !is_alphanumeric(c) && !contains("_./-", {&c, 1}); };
  // These would be taken for a tf.data op, and for the table's own row of idle time.
  if (name == "Iterator" || name == "IDLE") return String(name) + "_:" + String(type);
  if (!name.empty() && is_alphanumeric(name[0]) && std::none_of(name.begin(), name.end(), is_special)) {
    return String(name) + ':' + String(type);
  }
  return inert_name(name) + ':';
}

// Returns the stat name for a user's argument. It gets a prefix if XProf would act on it or hide it, or if stepprof's
// format uses it.
inline String argument_key(std::string_view key) {
  constexpr std::string_view kTaken[] = {kGroupId,
                                         kStepName,
                                         kStepNumber,
                                         kCorrelationId,
                                         kKernelDetails,
                                         kCopyDetails,
                                         kFlow,
                                         kKindStat,
                                         kSourceStat,
                                         kCutStat,
                                         "iter_num",
                                         "long_name",
                                         "is_eager",
                                         "flops",
                                         "model_flops",
                                         "bytes_accessed",
                                         "program_id",
                                         "symbol_id",
                                         "tracing_count",
                                         "device_id",
                                         "run_id",
                                         "queue_id",
                                         "source_stack",
                                         "parent_step_id",
                                         "function_name",
                                         "step_idle_time_ps",
                                         "self_duration_ps"};
  constexpr std::string_view kTakenPrefixes[] = {"_", "tf_", "hlo_", "xla_", "device_", kRenamedKeyPrefix};
  const bool taken =
      key.empty() ||
      std::any_of(std::begin(kTaken), std::end(kTaken), [key](std::string_view name) { return name == key; }) ||
      std::any_of(std::begin(kTakenPrefixes), std::end(kTakenPrefixes),
                  [key](std::string_view prefix) { return starts_with(key, prefix); });
  return (taken ? String(kRenamedKeyPrefix) : String()) + String(key);
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::xplane
