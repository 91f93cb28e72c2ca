// What the page's timeline holds of a run: a few typical and slow steps, or everything.
#pragma once

#include <nlohmann/json.hpp>

#include "read/runs/run_figures.hpp"

namespace stepprof::detail::command {

// One for a page, because the limit on events is for all its runs together.
class TimelineWriter {
 public:
  explicit TimelineWriter(bool holds_all) : holds_all_(holds_all) {}

  // Reads the other ranks' files again, one at a time. Throws past the limit.
  nlohmann::json data(const RunFigures& run);

 private:
  bool holds_all_;
  std::size_t events_ = 0;
};

}  // namespace stepprof::detail::command
