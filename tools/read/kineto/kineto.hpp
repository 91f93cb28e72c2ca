// Reads PyTorch's traces, in the format of 2021 and in today's.
#pragma once

#include "read/reader.hpp"

namespace stepprof::detail::command {

class KinetoReader final : public Reader {
 public:
  std::optional<ProfileHeader> peek(const ProfileFile& file) const override;
  Contents read(const ProfileFile& file) const override;
};

}  // namespace stepprof::detail::command
