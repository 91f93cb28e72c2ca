// Builds the top of the page: the verdict, its evidence, the advice and the notes, in the words of the job's own
// summary.
#pragma once

#include <nlohmann/json.hpp>

#include "read/runs/run_figures.hpp"

namespace stepprof::detail::command {

nlohmann::json verdict_data(const RunFigures& run);

}  // namespace stepprof::detail::command
