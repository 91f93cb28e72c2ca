// Keeps a subcommand that writes one file from writing it over what it has read.
#pragma once

#include "read/find/locate.hpp"

namespace stepprof::detail::command {

// Throws if `output` is empty, is one of the inputs, or has a profile's ending. The message suggests `example`.
void refuse_to_replace_an_input(const fs::path& output, const Located& found, const char* example);

}  // namespace stepprof::detail::command
