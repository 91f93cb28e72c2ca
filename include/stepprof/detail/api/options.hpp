// What start() takes, and what start() and stop() return.
#pragma once

#include <stepprof/detail/base.hpp>
#include <string>
#include <vector>

namespace stepprof {
inline namespace v1 {

/// Each field has a variable, STEPPROF_ and its name in capitals, which wins over it. Empty text means the default.
struct Options {
  std::string logdir{};               ///< The log folder. Default: "stepprof-logs".
  std::string steps{};                ///< Which steps to capture, such as "10:60". Default: all, until stop().
  std::string run{};                  ///< The run's name. Default: from the launcher, else the time.
  int rank = -1;                      ///< This process's rank. -1: from the launcher.
  std::int64_t max_events = 1000000;  ///< The most events that a capture keeps.
  std::int64_t max_mb = 256;          ///< The most memory that stepprof uses, in MiB.
  std::string summary{};              ///< "text" (the default) or "off".
  std::string gpu{};                  ///< "auto" (the default) or "off".
  std::string cupti{};                ///< A path to libcupti. Default: searched for.
};

struct Result {
  std::string error;               ///< The cause and the remedy. Empty on success.
  std::vector<std::string> files;  ///< From stop(): the profiles written since the start.

  [[nodiscard]] bool ok() const noexcept { return error.empty(); }
};

}  // namespace v1
}  // namespace stepprof

namespace stepprof::detail {

enum class Setting : std::uint8_t { kLogdir, kSteps, kRun, kRank, kMaxEvents, kMaxMb, kSummary, kGpu, kCupti };
inline constexpr std::size_t kSettingCount = 9;

// Each setting as its variable would spell it, in the order of Setting, and empty where it is at its default.
inline std::vector<std::string> setting_texts(const Options& options) {
  const Options defaults;
  const auto number = [](auto value, auto unset) { return value == unset ? std::string() : std::to_string(value); };
  return {options.logdir,
          options.steps,
          options.run,
          number(options.rank, defaults.rank),
          number(options.max_events, defaults.max_events),
          number(options.max_mb, defaults.max_mb),
          options.summary,
          options.gpu,
          options.cupti};
}

}  // namespace stepprof::detail
