// Declares the checks that `stepprof doctor` runs. Their codes are public, and docs/command.md lists them.
#pragma once

#include <set>
#include <stepprof/detail/analysis/findings.hpp>
#include <vector>

#include "read/find/locate.hpp"

namespace stepprof::detail::command {

struct Diagnosis {
  std::string code;
  fs::path path;
  std::string message;  // Gives the cause and the evidence.
  std::string fix;
};

using Diagnoses = std::vector<Diagnosis>;

// Holds the state that the checks of one path share.
struct Examination {
  fs::path root;
  std::string repair;               // The command line that repairs the path.
  std::set<fs::path> unrepairable;  // Holds the files that `repair` cannot help.
  Diagnoses findings;
};

// Checks the contents of one file.
void check_file(const ProfileFile& file, Examination& examination);

// Checks where the files lie and what they are called. Call it after check_file(), so that it offers no repair that
// would fail.
void check_folders(const Located& found, Examination& examination);

// Checks this machine, and returns lines of text that describe what works.
std::string check_machine(Diagnoses& findings);

}  // namespace stepprof::detail::command
