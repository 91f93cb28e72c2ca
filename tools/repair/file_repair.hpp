// Makes one profile into a file that XProf opens with a full overview.
#pragma once

#include <stepprof/detail/analysis/steps/ranks.hpp>

#include "read/runs/capture.hpp"
#include "repair/repair.hpp"

namespace stepprof::detail::command {

struct LabelRange {
  std::int64_t first = -kForever;
  std::int64_t end = kForever;

  bool holds(const Step& step) const noexcept { return step.label >= first && step.label < end; }
};

// Parses "a:b". Throws if the text is not a range.
LabelRange parse_range(const std::string& text);

// Makes the banners for each host of a run in turn. XProf shows only the first host's breakdown, so the last host's
// file gets a banner that says which host holds the others up.
class RunBanners {
 public:
  explicit RunBanners(const Run& run) : files_left_(run.files.size()) {}

  void begin_file(const ProfileFile& file) {
    --files_left_;
    host_ = file.host;
  }

  Findings of_host(const Capture& capture);

 private:
  std::size_t files_left_;
  std::string host_;
  std::vector<RankFigures> ranks_;
};

struct Repaired {
  std::string bytes;
  std::string log;  // Describes what was changed, as lines of text.
};

// Throws BadFile if the file cannot be read, or if XProf would still show no step for it.
Repaired repair_file(const ProfileFile& file, const RepairCall& call, RunBanners& banners);

}  // namespace stepprof::detail::command
