// What the files in a log folder say about a job that may still run.
#pragma once

#include <map>
#include <optional>
#include <stepprof/detail/analysis/steps/ranks.hpp>

#include "support/console.hpp"

namespace stepprof::detail::command {

enum class Life : std::uint8_t { kStarting, kRunning, kStalled, kEnded, kDied };

inline bool is_over(Life life) { return life == Life::kEnded || life == Life::kDied; }

struct RankState {
  int rank = 0;
  Life life = Life::kEnded;
  std::string cause;  // Why it counts as stalled or dead.
  std::int64_t steps = 0;
  Nanos wall_ns = 0;
  // Means of the latest steps, or of all once it has ended.
  Summary pace;
  std::string finding;  // The one that would save most, or else the verdict.
};

struct JobState {
  std::string name;
  Life life = Life::kStarting;
  std::string cause;
  std::vector<RankState> ranks;  // In order. None until a step has been reported.
};

class LogWatcher {
 public:
  explicit LogWatcher(fs::path folder) : folder_(std::move(folder)) {}

  // The newest job that is not over, or else the newest. Nothing if the folder has no job.
  std::optional<JobState> newest_job();
  JobState state_of(const std::string& job);

 private:
  // A file's age is taken from its time only once. From then on it is how long it has been seen not to change, for
  // which the clocks of other hosts do not matter.
  struct Sighting {
    fs::file_time_type written;
    fs::file_time_type changed;
  };

  Nanos age_ns(const fs::path& file);
  RankState read_rank(const fs::path& file);

  fs::path folder_;
  std::map<fs::path, Sighting> sightings_;
};

}  // namespace stepprof::detail::command
