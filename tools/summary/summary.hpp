// stepprof summary: prints the SDK's summary of each run, with its slowest steps and its ranks.
#pragma once

#include "support/console.hpp"

namespace stepprof::detail::command {

struct SummaryCall {
  std::string path;
  std::string step_event;
  bool json = false;
  bool tree = false;
  std::string csv;  // It is "steps", "scopes", "kernels", or empty.
};

int summary(const SummaryCall& call);

}  // namespace stepprof::detail::command
