// The formats that stepprof export writes.
#pragma once

#include "read/runs/capture.hpp"

namespace stepprof::detail::command {

// Chrome's Trace Event Format, as Perfetto reads it. Each host is a process, and so is each of its GPUs.
class ChromeTrace {
 public:
  void add_host(const Capture& capture);
  std::string finish() &&;

 private:
  class Track;

  // Returns its id.
  int add_process(const std::string& name);
  void add_steps(const Trace& trace, const Timeline& timeline, int process);
  void add_curves(const Trace& trace, int process);
  void add_gpus(const Capture& capture, int host);
  // `members` are those besides the phase and the process, each with a comma before it.
  void add_event(char phase, int process, const std::string& members);

  // The member for a time of the current host.
  std::string timestamp(Nanos time) const;

  Nanos origin_ns_ = 0;  // Of the current host.
  std::string json_ = R"({"traceEvents":[)";
  int last_id_ = 0;  // Of processes, threads and arrows alike.
};

// One line for each path through a mean step, with its own time in nanoseconds. `root`, if any, is the outermost frame.
std::string folded_stacks(const Capture& capture, const std::string& root);

}  // namespace stepprof::detail::command
