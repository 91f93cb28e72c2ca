// The findings that a file of stepprof's own holds.
#pragma once

#include <stepprof/detail/analysis/model/finding.hpp>

#include "read/xplane/space_file.hpp"

namespace stepprof::detail::command {

// Those that only correct the viewer's page too.
Findings stored_findings(const XSpace& space);

// In place of those that it holds.
void store_findings(const Findings& findings, XSpace& space);

}  // namespace stepprof::detail::command
