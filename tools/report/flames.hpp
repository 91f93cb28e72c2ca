// Turns a mean step's call tree into the boxes of a flame graph, few enough to draw however many stacks it has.
#pragma once

#include <nlohmann/json.hpp>

#include "read/runs/capture.hpp"

namespace stepprof::detail::command {

// A box comes after its parent, and after its larger siblings.
nlohmann::json flames_data(const Capture& capture);

}  // namespace stepprof::detail::command
