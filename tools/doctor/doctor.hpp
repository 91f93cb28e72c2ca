// stepprof doctor: says why XProf will show nothing, or something wrong.
#pragma once

#include <optional>

#include "support/console.hpp"

namespace stepprof::detail::command {

struct DoctorCall {
  std::optional<std::string> path;  // Without a path, the command checks this machine.
  bool json = false;
};

int doctor(const DoctorCall& call);

}  // namespace stepprof::detail::command
