#include "read/infer/dispatch.hpp"

#include <stepprof/detail/analysis/gpu/gpu_timeline.hpp>

#include "read/infer/repeats.hpp"
#include "read/vocabulary.hpp"

namespace stepprof::detail::command {
namespace {

// No record says which call an execution belongs to, but one program's executions come in the order of its calls.
void match_in_order(const std::vector<Nanos>& calls, const std::vector<Interval>& executions,
                    std::vector<Dispatch>& dispatches) {
  // Any surplus was dispatched before the profile began.
  std::size_t next = executions.size() - std::min(executions.size(), calls.size());
  for (const Nanos called_ns : calls) {
    while (next < executions.size() && executions[next].begin_ns < called_ns) ++next;
    dispatches.push_back({called_ns, next < executions.size() ? executions[next++].end_ns : kForever});
  }
}

// For a program of which only some calls leave a record.
void match_to_latest_call(const std::vector<Nanos>& calls, const std::vector<Interval>& executions,
                          std::vector<Dispatch>& dispatches) {
  for (const Interval execution : executions) {
    const auto later = std::upper_bound(calls.begin(), calls.end(), execution.begin_ns);
    if (later != calls.begin()) dispatches.push_back({*(later - 1), execution.end_ns});
  }
}

}  // namespace

std::vector<Dispatch> match_dispatches(const Contents& contents) {
  std::vector<Dispatch> dispatches;
  if (contents.executions.empty() || has_kernels(contents.trace.gpu)) return dispatches;
  std::map<std::string, std::vector<Nanos>> calls_of;
  for (const NamedCall& call : framework_calls(contents)) calls_of[program_of_call(call.name)].push_back(call.begin_ns);
  for (auto [program, executions] : contents.executions) {
    const std::vector<Nanos>& calls = calls_of[program];
    std::sort(executions.begin(), executions.end(), [](Interval a, Interval b) { return a.begin_ns < b.begin_ns; });
    const Interval last = executions.back();
    const bool ran_to_the_end = contents.trace.end_ns - last.end_ns <= 2 * (last.end_ns - last.begin_ns);
    const bool is_in_order = executions.size() >= calls.size() || ran_to_the_end;
    (is_in_order ? match_in_order : match_to_latest_call)(calls, executions, dispatches);
  }
  std::sort(dispatches.begin(), dispatches.end(), [](Dispatch a, Dispatch b) { return a.called_ns < b.called_ns; });
  return dispatches;
}

}  // namespace stepprof::detail::command
