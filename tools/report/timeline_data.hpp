// Builds the data for the page's timeline of a run: a few typical and slow steps, or everything.
#pragma once

#include <nlohmann/json.hpp>

#include "read/runs/run_figures.hpp"

namespace stepprof::detail::command {

// Use one writer for a whole page, because the limit on events is for all its runs together.
class TimelineWriter {
 public:
  explicit TimelineWriter(bool holds_all) : holds_all_(holds_all) {}

  // Reads the other ranks' files again, one at a time. Throws if the page would pass the limit on events.
  nlohmann::json data(const RunFigures& run);

 private:
  bool holds_all_;
  std::size_t events_ = 0;
};

}  // namespace stepprof::detail::command
