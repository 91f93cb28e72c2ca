// Declares the writers of the formats that `stepprof export` offers.
#pragma once

#include "read/runs/capture.hpp"

namespace stepprof::detail::command {

// Writes Chrome's Trace Event Format, as Perfetto reads it. Each host is a process, and so is each of its GPUs.
class ChromeTrace {
 public:
  void add_host(const Capture& capture);
  std::string finish() &&;

 private:
  class Track;

  // Returns the new process's id.
  int add_process(const std::string& name);
  void add_steps(const Trace& trace, const Timeline& timeline, int process);
  void add_curves(const Trace& trace, int process);
  void add_gpus(const Capture& capture, int host);
  // `members` are the JSON members other than the phase and the process, each with a comma before it.
  void add_event(char phase, int process, const std::string& members);

  // Returns the "ts" member for a time on the current host's clock.
  std::string timestamp(Nanos time) const;

  Nanos origin_ns_ = 0;  // The current host's time that is written as 0.
  std::string json_ = R"({"traceEvents":[)";
  int last_id_ = 0;  // Processes, threads and arrows share one sequence of ids.
};

// Returns one line for each path through a mean step, with its self time in nanoseconds. If `root` is not empty, it
// becomes the outermost frame.
std::string folded_stacks(const Capture& capture, const std::string& root);

}  // namespace stepprof::detail::command
