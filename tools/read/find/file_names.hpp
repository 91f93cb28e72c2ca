// What the name of a file or a folder says about it.
#pragma once

#include <optional>

#include "support/console.hpp"

namespace stepprof::detail::command {

bool is_profile_name(std::string_view name);
bool is_json_name(std::string_view name);
bool is_kineto_name(std::string_view name);
bool is_summary_name(std::string_view name);
// Something else that a profiler or TensorBoard leaves behind.
bool is_related_name(std::string_view name);
// What the viewer has computed from a run's profiles, and keeps beside them.
bool is_cache_name(std::string_view name);
bool is_run_folder(const fs::path& folder);

// What JOB.summary.json or JOB.rank3.summary.json is of.
struct Summarised {
  std::string job;
  int rank = 0;
};
Summarised summarised_in(const fs::path& file);

// Removes a last `mark` and the number after it from `name`, and returns the number.
std::optional<std::int64_t> take_numbered(std::string_view& name, std::string_view mark);

std::string host_in(const std::string& file_name);
std::optional<int> rank_in_name(std::string_view host);

}  // namespace stepprof::detail::command
