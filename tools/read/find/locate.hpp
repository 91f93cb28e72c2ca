// Finds the profiles under a path and sorts them into runs, also where the viewer would not look.
#pragma once

#include <vector>

#include "read/profile_file.hpp"

namespace stepprof::detail::command {

struct Run {
  std::string name;                // As the viewer lists it, such as "train/2024_01_31".
  fs::path folder;                 // Of its first file. In an archive it is no real path.
  std::vector<ProfileFile> files;  // By name, never empty.
};

struct Located {
  std::vector<Run> runs;           // The newest last.
  std::vector<fs::path> unlisted;  // Folders that could not be read.
  std::vector<fs::path> related;   // A few files that a profiler or TensorBoard left, which are not profiles.
  std::vector<fs::path> archives;  // Those that the runs were taken from.
  std::vector<fs::path> empty_archives;
  std::vector<BadFile> refused;  // Archives that could not be unpacked.
  std::vector<ProfileFile>
      summaries;  // The SDK's <job>.summary.json files, also those in the log folder above the path.
};

// The path may lead into an archive, as if that were a folder. Throws if it does not exist.
Located locate(const fs::path& root);

// As locate(), but throws unless there is a profile and every archive is sound.
Located locate_some(const fs::path& root);

}  // namespace stepprof::detail::command
