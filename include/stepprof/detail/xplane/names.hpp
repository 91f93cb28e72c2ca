// Every name and number that means something to XProf, with what it triggers.
#pragma once

#include <algorithm>
#include <stepprof/detail/analysis/model/timeline.hpp>
#include <stepprof/detail/analysis/model/trace.hpp>
#include <stepprof/detail/base/text.hpp>
#include <stepprof/detail/xplane/own_names.hpp>
#include <string_view>

namespace stepprof::detail::xplane {
inline namespace STEPPROF_DETAIL_BACKEND {

// The log folder. A profile anywhere else is "No profile data was found".
inline constexpr std::string_view kRunsFolder = "plugins/profile";
inline constexpr std::string_view kFileSuffix = ".xplane.pb";
// Older TensorBoards list only a folder that has an event file. An empty one will do.
inline constexpr std::string_view kEventFile = "events.out.tfevents.0.stepprof.profile-empty";
// While this is in a run's folder, the viewer answers from its cache even after the profile has been replaced.
inline constexpr std::string_view kCacheMarker = "cache_version.txt";

inline constexpr std::string_view kHostPlane = "/host:CPU";
// Once such a plane exists, the overview ignores the host's events; if it has no steps, so has the page.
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
inline constexpr std::string_view kKernelDetails = "kernel_details";  // Puts it into the kernel table.
inline constexpr std::string_view kCopyDetails = "memcpy_details";
inline constexpr std::string_view kShape = "shape";  // With "half" in it, marks a kernel as 16-bit.
// An arrow's number times four, plus 2 where it starts or 1 where it ends.
inline constexpr std::string_view kFlow = "flow";
inline constexpr std::uint64_t kFlowOut = 2;
inline constexpr std::uint64_t kFlowIn = 1;
// Put an event into the input pipeline analysis. A stage's id must differ from every event's metadata id.
inline constexpr std::string_view kStageId = "_ipl_stage_id";
inline constexpr std::string_view kStageCategory = "_ipl_stage_cat";
inline constexpr std::uint64_t kFirstStageId = std::uint64_t{1} << 27U;
inline constexpr std::string_view kStageOnStepThread = "read";
inline constexpr std::string_view kStageOnOtherThread = "preprocessing";

// What the overview counts a tile as. A step with no compute tile is dropped, and a tile with no group_id reads
// "All others". A GPU page has no class for a stall, so one that waits for input poses as a copy to the device.
inline constexpr std::string_view kHostInputTile = "IteratorGetNext";
inline constexpr std::string_view kComputeTile = "compute";
inline constexpr std::string_view k16BitComputeTile = "compute fp16";
inline constexpr std::string_view kCopyToDevice = "MemcpyHToD";
inline constexpr std::string_view kCopyToHost = "MemcpyDToH";
inline constexpr std::string_view kCopyOnDevice = "MemcpyDToD";
inline constexpr std::string_view kCollectiveTile = "nccl";

// A name that is no op by itself, as it has no colon. The op tables are HTML, so markup must not survive either.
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

// An input scope is an op through its stage stats; were its name an op too, XProf would lose some of both. A space
// keeps it from being one of XProf's own event names, which are all capitalised.
inline String stage_name(std::string_view name) {
  const String text = inert_name(name);
  return text[0] >= 'A' && text[0] <= 'Z' ? ' ' + text : text;
}

// XProf classifies an event by its name and shows its display name, so this name is ours to choose. "path:Type" and
// "any text:" both make an op.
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

// A user's key, unless XProf would act on it or hide it, or stepprof's format uses it: then with a prefix.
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
