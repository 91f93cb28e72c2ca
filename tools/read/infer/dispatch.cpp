#include "read/infer/dispatch.hpp"

#include <stepprof/detail/analysis/gpu/gpu_timeline.hpp>

#include "read/infer/repeats.hpp"
#include "read/vocabulary.hpp"

namespace stepprof::detail::command {
namespace {

// No record says which call an execution belongs to, but one program's executions come in the order of its calls.
void match_in_order(const std::vector<Nanos>& calls, const std::vector<Execution>& executions,
                    std::vector<Dispatch>& dispatches) {
  // If there are more executions than calls, the first ones were dispatched before the profile began.
  std::size_t next = executions.size() - std::min(executions.size(), calls.size());
  for (const Nanos called_ns : calls) {
    while (next < executions.size() && executions[next].begin_ns < called_ns) ++next;
    const Execution execution = next < executions.size() ? executions[next++] : Execution{kForever, kForever};
    dispatches.push_back({called_ns, execution.end_ns, execution.program_id});
  }
}

// Gives each execution to the last call before it. This suits a program of which only some runs leave a record.
void match_to_latest_call(const std::vector<Nanos>& calls, const std::vector<Execution>& executions,
                          std::vector<Dispatch>& dispatches) {
  for (const Execution& execution : executions) {
    const auto later = std::upper_bound(calls.begin(), calls.end(), execution.begin_ns);
    if (later != calls.begin()) dispatches.push_back({*(later - 1), execution.end_ns, execution.program_id});
  }
}

}  // namespace

std::vector<Dispatch> match_dispatches(const Contents& contents) {
  std::vector<Dispatch> dispatches;
  if (contents.executions.empty() || has_kernels(contents.trace.gpu)) return dispatches;
  std::map<std::string, std::vector<Nanos>> calls_of;
  for (const NamedCall& call : framework_calls(contents)) {
    if (is_jax_call(call.name)) calls_of[program_of_call(call.name)].push_back(call.begin_ns);
  }
  for (auto [program, executions] : contents.executions) {
    const std::vector<Nanos>& calls = calls_of[program];
    std::sort(executions.begin(), executions.end(),
              [](const auto& a, const auto& b) { return a.begin_ns < b.begin_ns; });
    const Execution last = executions.back();
    const bool ran_to_the_end = contents.trace.end_ns - last.end_ns <= 2 * (last.end_ns - last.begin_ns);
    const bool is_in_order = executions.size() >= calls.size() || ran_to_the_end;
    (is_in_order ? match_in_order : match_to_latest_call)(calls, executions, dispatches);
  }
  std::sort(dispatches.begin(), dispatches.end(), [](Dispatch a, Dispatch b) { return a.called_ns < b.called_ns; });
  return dispatches;
}

std::vector<Dispatch>::const_iterator first_called_from(const std::vector<Dispatch>& dispatches, Nanos time) {
  return std::partition_point(dispatches.begin(), dispatches.end(),
                              [time](const Dispatch& dispatch) { return dispatch.called_ns < time; });
}

}  // namespace stepprof::detail::command
