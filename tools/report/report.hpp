// stepprof report: one HTML page that needs no network.
#pragma once

#include "support/console.hpp"

namespace stepprof::detail::command {

struct ReportCall {
  std::string path;
  std::string step_event;
  std::string output;
  bool timeline = false;  // Every event, not those of a few steps.
};

int report(const ReportCall& call);

}  // namespace stepprof::detail::command
