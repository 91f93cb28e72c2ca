// Turns findings into the file's warnings, which XProf's overview shows as banners.
#pragma once

#include <stepprof/detail/analysis/model/finding.hpp>
#include <stepprof/detail/base/figures.hpp>

namespace stepprof::detail::xplane {
inline namespace STEPPROF_DETAIL_BACKEND {

// XProf shows banners in no fixed order. So the verdict, the ranked advice and the corrections to its page share one
// banner, which keeps their order, and every other finding has its own.
inline Vector<String> warnings_of(const Findings& findings) {
  String shared_banner;
  Vector<String> faults;
  for (const Finding& finding : findings) {
    // The page inserts banners as HTML.
    const String text = html_escaped(printable(finding.message));
    finding.saves_ns || corrects_viewer(finding.code) ? add_item(shared_banner, text, " ") : faults.push_back(text);
  }
  Vector<String> warnings;
  if (!shared_banner.empty()) warnings.push_back(shared_banner);
  append(warnings, faults);
  return warnings;
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::xplane
