// Decides which files are the hosts of one run, where their folders do not.
#pragma once

#include "read/find/locate.hpp"

namespace stepprof::detail::command {

// `folder` has all the profiles of one folder, and `below_root` is that folder's path.
std::vector<Run> runs_in_folder(Run folder, const fs::path& below_root);

// TensorFlow and JAX name a run's folder by the host's own clock, so one capture's hosts can land in several.
// This joins the runs whose folders are named within seconds of each other, and whose hosts differ but are of one job.
void join_split_runs(std::vector<Run>& runs);

}  // namespace stepprof::detail::command
