// Finds the files of a run that repeat another, byte for byte.
#pragma once

#include <unordered_map>

#include "read/profile_file.hpp"

namespace stepprof::detail::command {

// It is shown each file of one run in turn. The files must outlive it.
class CopyFinder {
 public:
  // An earlier file with the same bytes once both are unpacked, or null.
  const ProfileFile* original_of(const ProfileFile& file);

  // True, with a warning, if the file has an original.
  bool skips(const ProfileFile& file);

 private:
  // By a hash of their first bytes, so that a thousand ranks' files are not compared pair by pair.
  std::unordered_multimap<std::size_t, const ProfileFile*> originals_;
};

}  // namespace stepprof::detail::command
