// Tells what a file or a folder is from its name alone.
#pragma once

#include <optional>

#include "support/console.hpp"

namespace stepprof::detail::command {

// Returns the name in lower case, and without the ending of a compression format, such as ".gz" or ".xz".
std::string uncompressed_name(std::string_view name);

// True for "host.xplane.pb", and for what browsers and people make of it, such as "host.xplane (1).pb".
bool is_profile_name(std::string_view name);
bool is_json_name(std::string_view name);
bool is_kineto_name(std::string_view name);
bool is_summary_name(std::string_view name);
// True for a file that a profiler or TensorBoard leaves behind, which helps to explain a folder with no profile.
bool is_related_name(std::string_view name);
bool is_run_folder(const fs::path& folder);

// Each rank of a job makes the file .stepprof/JOB/rankN as it starts. Returns N, or nothing for any other file.
std::optional<int> rank_of_roster_file(const fs::path& file);

// If `name` ends in `mark` and a number, removes both from it and returns the number.
std::optional<std::int64_t> take_numbered(std::string_view& name, std::string_view mark);

// Returns the host that a profile's file is named after.
std::string host_in(const std::string& file_name);
// Returns the rank in a name such as "rank-3" or "worker3", for traces that do not state their rank.
std::optional<int> rank_in_name(std::string_view host);

}  // namespace stepprof::detail::command
