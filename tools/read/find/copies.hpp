// Finds the files of a run that repeat another, byte for byte.
#pragma once

#include <unordered_map>

#include "read/profile_file.hpp"

namespace stepprof::detail::command {

// Pass it each file of one run in turn. The files must outlive it.
class CopyFinder {
 public:
  // Returns an earlier file that has the same bytes once both are decompressed, or null.
  const ProfileFile* original_of(const ProfileFile& file);

  // Prints a warning and returns true if the file is a copy of an earlier one.
  bool skips(const ProfileFile& file);

 private:
  // The key is a hash of a file's first bytes, so that a thousand ranks' files are not compared pair by pair.
  std::unordered_multimap<std::size_t, const ProfileFile*> originals_;
};

}  // namespace stepprof::detail::command
