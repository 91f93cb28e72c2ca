// Finds the profiles under a path and sorts them into runs, also where the viewer would not look.
#pragma once

#include <vector>

#include "support/console.hpp"

namespace stepprof::detail::command {

enum class Placement : std::uint8_t {
  kInRun,        // plugins/profile/<run>/<host>.xplane.pb
  kMisnamed,     // In a run's folder, with another ending.
  kBackslashes,  // A Windows path has become one name.
  kLoose,
};

struct ProfileFile {
  fs::path path;
  std::string host;
  Placement placement = Placement::kLoose;
  std::uintmax_t bytes = 0;  // 0 unless it is a plain file.
};

struct Run {
  std::string name;  // As the viewer lists it, such as "train/2024_01_31".
  fs::path folder;
  std::vector<ProfileFile> files;  // By name, never empty.
};

struct Located {
  std::vector<Run> runs;           // The newest last.
  std::vector<fs::path> unlisted;  // Folders that could not be read.
  std::vector<fs::path> related;   // A few files that a profiler or TensorBoard left, which are not profiles.
};

// Throws if the path does not exist.
Located locate(const fs::path& root);

// As locate(), but throws unless there is a profile.
Located locate_some(const fs::path& root);

// An earlier file of the run with the same bytes as files[index], or null.
const ProfileFile* original_of(const Run& run, std::size_t index);

// True, with a warning, if files[index] has an original.
bool skips_copy(const Run& run, std::size_t index);

}  // namespace stepprof::detail::command
