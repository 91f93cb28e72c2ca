// Something that the reader of a profile is told. Programs go by the code and the figures, and people by the sentence.
#pragma once

#include <optional>
#include <stepprof/detail/analysis/findings.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

struct Finding {
  struct Figure {
    String name;  // With its unit, such as "blocked_ms".
    double value;
  };

  String code;     // One of analysis/findings.hpp, unless it was read from a file.
  String message;  // A sentence or two of plain text: what is so, and what to do.
  // The most that acting on it would save in one step. Nothing for a fault of the recording, which costs no time.
  std::optional<double> saves_ns = {};
  Vector<Figure> figures = {};
};

using Findings = Vector<Finding>;

inline Findings only(Finding finding) {
  Findings findings;
  findings.push_back(std::move(finding));
  return findings;
}

// Text and banners give only this many of those that have a size.
inline constexpr std::size_t kAdviceShown = 3;

inline const Finding* finding_with(const Findings& findings, std::string_view code) noexcept {
  for (const Finding& finding : findings) {
    if (finding.code == code) return &finding;
  }
  return nullptr;
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
