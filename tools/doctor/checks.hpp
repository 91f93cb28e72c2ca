// The checks behind doctor. Their codes are public, and docs/command.md lists them.
#pragma once

#include <set>
#include <stepprof/detail/analysis/findings.hpp>
#include <vector>

#include "read/find/locate.hpp"

namespace stepprof::detail::command {

struct Diagnosis {
  std::string code;
  fs::path path;
  std::string message;  // The cause and the evidence.
  std::string fix;
};

using Diagnoses = std::vector<Diagnosis>;

// What the checks of one path share.
struct Examination {
  fs::path root;
  std::string repair;       // The command that repairs it.
  std::set<fs::path> lost;  // Files that repair cannot help.
  Diagnoses findings;
};

// What one file holds.
void check_file(const ProfileFile& file, Examination& examination);

// Where the files lie and what they are called. Comes after check_file(), so as to offer no repair that would fail.
void check_folders(const Located& found, Examination& examination);

// Returns what it found in order, as lines of text.
std::string check_machine(Diagnoses& findings);

}  // namespace stepprof::detail::command
