// stepprof diff: what changed from some runs to others, and a gate for CI.
#pragma once

#include <optional>
#include <vector>

#include "support/console.hpp"

namespace stepprof::detail::command {

struct DiffCall {
  std::vector<std::string> paths;         // A and B, or with --vs all of A.
  std::vector<std::string> versus;        // All of B.
  std::optional<std::string> fail_above;  // "5%"
  std::optional<std::string> per;
  std::string step_event;
  bool fail_inconclusive = false;
  bool json = false;
};

int diff(const DiffCall& call);

}  // namespace stepprof::detail::command
