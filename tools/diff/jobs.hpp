// Puts the captures in a log folder together with the summary that their job wrote.
#pragma once

#include <map>
#include <stepprof/detail/analysis/summary.hpp>

#include "read/find/locate.hpp"

namespace stepprof::detail::command {

// One run of a program, which the gate counts as one measurement. It has a capture, summaries, or both.
struct Job {
  std::string name;
  std::optional<Run> capture;
  std::map<int, ProfileFile> summaries;  // By rank.

  // What names this job alone on the command line.
  fs::path path() const;
};

// Those with a capture, the newest last. A job with several gets the one that another run of it will have too.
// Before them come the jobs below `root` that left only a summary.
std::vector<Job> jobs_in(const Located& found, const fs::path& root);

// Each capture as a job of its own, without summaries.
std::vector<Job> captures_in(const Located& found);

// Whether a rank's summary was written while the job still ran. Throws if one cannot be read.
bool is_unfinished(const Job& job);

// Has no tables and no findings. Throws if the file is damaged.
Summary read_job_summary(const ProfileFile& file);

}  // namespace stepprof::detail::command
