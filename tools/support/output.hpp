// Compares paths, and writes output files atomically.
#pragma once

#include "support/console.hpp"

namespace stepprof::detail::command {

// Returns the absolute path with every link followed. The path need not exist yet.
fs::path resolved(const fs::path& path);

// True if `path` is `folder` or lies below it, however either is spelled.
bool is_within(const fs::path& path, const fs::path& folder);

// Makes the missing folders, writes a temporary file and renames it. So it never writes through a link, or into a file
// that is being read.
void write_file(const fs::path& path, std::string_view content);

}  // namespace stepprof::detail::command
