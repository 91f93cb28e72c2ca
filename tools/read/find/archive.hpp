// Takes the profiles out of a zip or tar archive. A member's name is only a label: no file is ever made by it.
#pragma once

#include <functional>
#include <vector>

#include "read/profile_file.hpp"

namespace stepprof::detail::command {

bool is_archive_name(std::string_view name);
// True if the file's name or its first bytes are those of a zip or tar archive.
bool is_archive(const ProfileFile& file);

// Returns the members whose names are wanted. Throws BadFile if the archive is damaged, or unpacks past the limits.
std::vector<ProfileFile> unpack(const ProfileFile& archive, const std::function<bool(const fs::path&)>& is_wanted);

}  // namespace stepprof::detail::command
