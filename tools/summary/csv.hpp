// Writes the step, scope and kernel tables as CSV. Their columns are public: they may be added to, but never renamed.
#pragma once

#include "read/runs/capture.hpp"

namespace stepprof::detail::command {

std::string csv_header(std::string_view table);
std::string csv_rows(std::string_view table, const std::string& run, const Capture& capture);

}  // namespace stepprof::detail::command
