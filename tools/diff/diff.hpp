// stepprof diff: what changed from one run to another, and a gate for CI.
#pragma once

#include <optional>

#include "support/console.hpp"

namespace stepprof::detail::command {

struct DiffCall {
  std::string before;
  std::string after;
  std::optional<std::string> fail_above;  // "5%"
};

int diff(const DiffCall& call);

}  // namespace stepprof::detail::command
