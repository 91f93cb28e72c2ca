// One host's profile as it was found: on the disk, or inside an archive.
#pragma once

#include <cstdio>
#include <memory>
#include <optional>

#include "support/console.hpp"

namespace stepprof::detail::command {

enum class Placement : std::uint8_t {
  kInRun,        // plugins/profile/<run>/<host>.xplane.pb
  kMisnamed,     // In a run's folder, with another ending.
  kBackslashes,  // A Windows path has become one name.
  kLoose,
};

enum class Format : std::uint8_t {
  kXplane,  // XProf's protobuf, which stepprof, TensorFlow and JAX write.
  kKineto,  // The JSON that PyTorch's profiler writes.
};

// What a profile says about the process that recorded it. A format leaves the fields that it lacks at their defaults.
struct ProfileHeader {
  std::string host;
  std::optional<int> rank;
  int world_size = 1;
  std::string gpu_name;
};

struct ProfileFile {
  fs::path path;  // For a member of an archive, as if the archive were a folder.
  std::string host;
  Placement placement = Placement::kLoose;
  std::uintmax_t bytes = 0;  // As stored, so possibly compressed. 0 unless it is a plain file.
  std::int64_t written_ns = 0;
  Format format = Format::kXplane;
  ProfileHeader header;  // Filled in only if the file had to be opened to tell its format.

  // An archive's members lie one after the other in a temporary file that has no name, so nothing is left behind.
  std::shared_ptr<std::FILE> unpacked;
  std::uintmax_t unpacked_at = 0;
};

// Why one file cannot be used. Its neighbours still can.
class BadFile : public Failure {
 public:
  enum class Reason : std::uint8_t { kDamaged, kNewerFormat, kNoSteps };

  BadFile(const fs::path& file, const std::string& why, const std::string& fix, Reason kind = Reason::kDamaged)
      : Failure(file.string() + ": " + why + ' ' + fix), path(file), cause(why), remedy(fix), reason(kind) {}

  fs::path path;
  std::string cause;
  std::string remedy;
  Reason reason;
};

inline constexpr const char* kCopyAgain =
    "Copy it again from where it was recorded; if it is the same there, record again.";

}  // namespace stepprof::detail::command
