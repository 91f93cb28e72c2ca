// Writes results to disk, whole or not at all.
#pragma once

#include "support/console.hpp"

namespace stepprof::detail::command {

// Absolute, with every link followed, whether or not the path exists yet.
fs::path resolved(const fs::path& path);

// Whether `path` is `folder` or lies below it, however either is spelled.
bool is_within(const fs::path& path, const fs::path& folder);

// Makes the missing folders, then publishes by rename, so it never writes through a link or into an open file.
void write_file(const fs::path& path, std::string_view content);

}  // namespace stepprof::detail::command
