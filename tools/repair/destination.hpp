// The log folder that repair writes. It never lies in an input, and replaces nothing but repair's own earlier work.
#pragma once

#include <map>
#include <set>

#include "read/find/locate.hpp"

namespace stepprof::detail::command {

class Destination {
 public:
  // Plans every file, and throws before anything is written if one of them may not be.
  Destination(fs::path folder, const fs::path& input, const Located& found);

  // A new folder that this input can be repaired into.
  static fs::path suggestion(const fs::path& input);

  // Returns where it went.
  const fs::path& write(const ProfileFile& original, std::string_view bytes);

 private:
  fs::path plan(const fs::path& run_folder, const std::string& host);

  fs::path folder_;
  std::map<fs::path, fs::path> targets_;
  std::set<fs::path> taken_;
  std::set<fs::path> swept_;  // Run folders whose cache is gone. Listing one costs as much as it has files.
};

}  // namespace stepprof::detail::command
