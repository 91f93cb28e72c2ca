// Builds the top of the page: the verdict, its evidence, the advice and the notes, in the words of the job's own
// summary.
#pragma once

#include <nlohmann/json.hpp>

#include "read/runs/run_figures.hpp"

namespace stepprof::detail::command {

nlohmann::json verdict_data(const RunFigures& run);

// These return the parts that a whole job has too.
nlohmann::json figures_data(const Summary& summary);
nlohmann::json advice_data(const Summary& summary);

}  // namespace stepprof::detail::command
