// The names in a log folder. The SDK writes them and the command reads them, and both spell them here.
//
//   plugins/profile/<run>/<host>.xplane.pb   a capture, as the viewer reads it (see xplane/names.hpp)
//   <job>.summary.json                       the statistics of every step; <job>.rank3.summary.json for rank 3
//   stepprof.log                             stepprof's messages, if the job has no stderr that is safe to write to
//   curves/<job>/events.out.tfevents.*       TensorBoard's scalars
//   capture                                  made by the user, to trigger a capture
//   .stepprof/<job>/                         the files through which the ranks of a job meet (see roster.hpp)
#pragma once

#include <limits>
#include <stepprof/detail/base/parsing.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {
namespace log_names {

inline constexpr const char* kCurvesFolder = "curves";
inline constexpr const char* kMessageLog = "stepprof.log";
inline constexpr const char* kTriggerFile = "capture";
inline constexpr const char* kRostersFolder = ".stepprof";
// The file in a job's roster that the first rank to start writes.
inline constexpr const char* kJobMarker = "job";
// Each rank that has started has a file in the roster, with this name and its number.
inline constexpr const char* kRankFilePrefix = "rank";
inline constexpr std::string_view kSummarySuffix = ".summary.json";
inline constexpr std::string_view kRankInfix = ".rank";

// Returns the start of the name of a file that each rank of a job has one of.
inline String rank_stem(const String& job, int rank) {
  return rank > 0 ? job + String(kRankInfix) + decimal(rank) : job;
}

inline String summary_file(const String& job, int rank) { return rank_stem(job, rank).append(kSummarySuffix); }

struct JobAndRank {
  String job;
  int rank = 0;
};

// The inverse of summary_file(). Returns nothing for the name of any other file.
inline std::optional<JobAndRank> parse_summary_file(std::string_view name) {
  if (!ends_with(name, kSummarySuffix)) return std::nullopt;
  name.remove_suffix(kSummarySuffix.size());
  const std::size_t infix = name.rfind(kRankInfix);
  const auto rank =
      infix != std::string_view::npos ? parse_whole_number(name.substr(infix + kRankInfix.size())) : std::nullopt;
  if (!rank || *rank > std::numeric_limits<int>::max()) return JobAndRank{String(name)};
  return JobAndRank{String(name.substr(0, infix)), static_cast<int>(*rank)};
}

// Returns the process that wrote `marker`, the content of a kJobMarker file, as os::process_address() gives it.
inline std::string_view founder_in(std::string_view marker) { return trimmed(marker.substr(marker.rfind('\t') + 1)); }

}  // namespace log_names
}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
