// A run's hosts side by side. Only one is kept whole, so memory does not grow with their number.
#pragma once

#include <functional>
#include <stepprof/detail/analysis/steps/growth.hpp>
#include <stepprof/detail/analysis/steps/ranks.hpp>

#include "read/runs/capture.hpp"

namespace stepprof::detail::command {

// Ranks in lockstep differ by noise alone, which must not decide whose figures are shown.
inline constexpr double kClearlySlower = 1.02;

struct HostFigures {
  ProfileFile file;
  RankFigures rank;
  Summary summary;  // Without its tables.
};

struct RunFigures {
  // The host that speaks for the run: the one that the others wait for, else the slowest, else the first.
  Capture lead;
  std::vector<HostFigures> hosts;  // By rank.
  std::optional<Straggler> straggler;
  std::string step_event;          // The hosts were read with this value of --step-event.
  std::vector<std::string> notes;  // Of all hosts, each once.
};

// Reads runs, warns of each file that it cannot use, and goes on.
class RunReader {
 public:
  // `step_event` is the value of --step-event, or is empty.
  explicit RunReader(std::string step_event) : step_event_(std::move(step_event)) {}

  void for_each_host(const Run& run, const std::function<void(const ProfileFile&, Capture&)>& visit);
  // Nothing if no file of the run can be used.
  std::optional<RunFigures> read(const Run& run);

  const std::vector<std::string>& failures() const noexcept { return failures_; }
  int exit_code() const noexcept { return failures_.empty() ? kSuccess : (files_read_ > 0 ? kFoundFault : kCannotRun); }

 private:
  std::string step_event_;
  std::vector<std::string> failures_;
  std::size_t files_read_ = 0;
};

struct SlowStep {
  std::size_t position;  // Into the overview's steps.
  std::int64_t label;
  Nanos training_ns;
  Growth growth;
};

// The few slowest that stand out from the median, the slowest first.
std::vector<SlowStep> slow_steps(const Capture& capture);

}  // namespace stepprof::detail::command
