// Reads XProf's format, which stepprof, TensorFlow and JAX write.
#pragma once

#include "read/reader.hpp"
#include "read/xplane/space_file.hpp"

namespace stepprof::detail::command {

class XplaneReader final : public Reader {
 public:
  std::optional<ProfileHeader> peek(const ProfileFile& file) const override;
  Contents read(const ProfileFile& file) const override;
};

// Reads a file that is already parsed, for `repair` and `doctor`, which also need the protobuf message itself.
// Throws BadFile if a later release of stepprof wrote it in a newer format.
Contents read_contents(const XSpace& space, const fs::path& path);

}  // namespace stepprof::detail::command
