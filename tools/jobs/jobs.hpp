// Matches the captures in a log folder with the summaries that their jobs wrote.
#pragma once

#include <map>

#include "read/find/locate.hpp"

namespace stepprof::detail::command {

// One execution of a program, which the gate counts as one measurement.
struct Job {
  std::string name;
  std::optional<Run> capture;
  std::map<int, ProfileFile> summaries;  // By rank.
  // The roster file of each rank that started but has no summary, which a rank always writes when it ends in order.
  std::map<int, fs::path> unsummarised;

  // Returns a path that names only this job on the command line.
  fs::path path() const;
};

// Returns the jobs below `root` that have no capture, followed by those that have one, each group oldest first. Of a
// job's several captures it picks the earliest scheduled one, which other runs of the same program will have too.
std::vector<Job> jobs_in(const Located& found, const fs::path& root);

// Returns, for each of found.runs, the summaries of the job that saved it, by rank.
std::vector<std::map<int, ProfileFile>> summaries_of_runs(const Located& found);

// Returns each capture as a job of its own, without summaries.
std::vector<Job> captures_in(const Located& found);

// Returns a rank whose summary was written while it still ran. Throws if a summary cannot be read.
std::optional<int> unfinished_rank(const Job& job);

}  // namespace stepprof::detail::command
