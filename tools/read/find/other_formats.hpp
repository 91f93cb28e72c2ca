// Recognises the files of other profilers that stepprof does not read, so that it can say what to do instead.
#pragma once

#include "read/profile_file.hpp"

namespace stepprof::detail::command {

// True if the name has an ending that Nsight Systems gives its reports or their exports.
bool may_be_nsight_name(std::string_view name);

// Returns the refusal for a report or an export of Nsight Systems, and nothing for any other file.
std::optional<BadFile> refusal_of_nsight_file(const ProfileFile& file);

}  // namespace stepprof::detail::command
