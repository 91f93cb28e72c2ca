// Decides which files are the hosts of one run, where their folders do not show it.
#pragma once

#include "read/find/locate.hpp"

namespace stepprof::detail::command {

// Splits the profiles of one folder into runs. `below_root` is that folder's path, relative to the path that the user
// gave.
std::vector<Run> runs_in_folder(Run folder, const fs::path& below_root);

// TensorFlow and JAX name a run's folder by the host's own clock, so one capture's hosts can land in several.
// This joins the runs whose folders are named within seconds of each other, and whose hosts differ but are of one job.
void join_split_runs(std::vector<Run>& runs);

}  // namespace stepprof::detail::command
