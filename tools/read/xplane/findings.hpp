// Reads and writes the findings that stepprof stores in a file.
#pragma once

#include <stepprof/detail/analysis/model/finding.hpp>

#include "read/xplane/space_file.hpp"

namespace stepprof::detail::command {

// Returns every stored finding, including the `viewer-*` ones.
Findings stored_findings(const XSpace& space);

// Replaces the stored findings and XProf's banners. The file must have a host plane.
void store_findings(const Findings& findings, XSpace& space);

}  // namespace stepprof::detail::command
