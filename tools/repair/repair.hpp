// stepprof repair: writes a copy of the profiles that XProf opens with a full overview.
#pragma once

#include <optional>

#include "support/console.hpp"

namespace stepprof::detail::command {

struct RepairCall {
  std::string path;
  std::string output;
  std::string step_event;
  std::optional<std::string> steps;  // It has the form "a:b".
};

int repair(const RepairCall& call);

}  // namespace stepprof::detail::command
