// PyTorch's traces, in the format of 2021 and in today's.
#pragma once

#include "read/contents.hpp"

namespace stepprof::detail::command {

// Reads only the file's start. Nothing unless that shows it to be PyTorch's trace.
std::optional<KinetoHeader> peek_kineto(const ProfileFile& file);

// Throws BadFile.
Contents read_kineto(const ProfileFile& file);

}  // namespace stepprof::detail::command
