// stepprof export: writes a run in the format of another tool.
#pragma once

#include "support/console.hpp"

namespace stepprof::detail::command {

struct ExportCall {
  std::string path;
  std::string step_event;
  std::string format;  // It is "chrome" or "folded".
  std::string output;
};

int export_run(const ExportCall& call);

}  // namespace stepprof::detail::command
