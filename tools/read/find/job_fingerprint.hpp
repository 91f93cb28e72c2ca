// Tells the hosts of one job from those of two jobs that happened to be profiled at the same time.
#pragma once

#include <set>
#include <stepprof/detail/analysis/model/trace.hpp>

#include "read/profile_file.hpp"

namespace stepprof::detail::command {

// Holds what a host ran. The hosts of one job run the same program, though one may also log or save checkpoints.
class JobFingerprint {
 public:
  // Reads the whole file. The fingerprint of a file that cannot be read matches any other.
  explicit JobFingerprint(const ProfileFile& file);

  bool matches(const JobFingerprint& other) const;

 private:
  std::optional<Producer> producer_;
  std::set<std::string> functions_;
  std::set<std::string> ops_;  // Includes the kernels.
};

}  // namespace stepprof::detail::command
