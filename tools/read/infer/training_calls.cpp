#include "read/infer/training_calls.hpp"

#include <stepprof/detail/analysis/model/quantiles.hpp>

#include "read/event_time.hpp"
#include "read/infer/repeats.hpp"
#include "read/vocabulary.hpp"
#include "support/strings.hpp"

namespace stepprof::detail::command {
namespace {

using Calls = std::vector<NamedCall>;

// The traced graph that the call ran, such as "__inference_one_step_on_data_320", or empty.
std::string_view graph_run_by(const Trace& trace, const NamedCall& call) {
  const std::vector<Event>& events = trace.threads[call.thread].events;
  auto inner = std::partition_point(events.begin(), events.end(),
                                    [&call](const Event& event) { return event.begin_ns < call.begin_ns; });
  for (; inner != events.end() && inner->begin_ns < call.end_ns; ++inner) {
    const std::string_view name = trace.sites[inner->site].name;
    const std::size_t at = name.find("__inference_");
    if (at != std::string_view::npos) return name.substr(at);
  }
  return {};
}

// Keras's training and validation differ in their graphs, and only training computes gradients. Under XLA no op says
// so; then validation is the graph that is called repeatedly and is clearly the quicker.
Calls without_validation(const Trace& trace, const Calls& calls) {
  struct Graph {
    std::vector<Nanos> durations;
    bool has_gradients = false;
    Nanos usual_ns = 0;
  };
  std::vector<bool> is_gradient;
  for (const ScopeSite& site : trace.sites)
    is_gradient.push_back(contains_any(site.name, {"gradient_tape/", "gradients/"}));
  const Intervals gradients = time_in_events(trace, [&](auto, std::uint32_t site) { return is_gradient[site]; });
  std::map<std::string_view, Graph> graphs;
  std::vector<const Graph*> graph_of_call;
  bool shows_gradients = false;
  for (const NamedCall& call : calls) {
    Graph& graph = graphs[graph_run_by(trace, call)];
    graph.durations.push_back(call.end_ns - call.begin_ns);
    if (time_within(gradients, {call.begin_ns, call.end_ns}) > 0) shows_gradients = graph.has_gradients = true;
    graph_of_call.push_back(&graph);
  }
  Nanos slowest_ns = 0;
  for (auto& [name, graph] : graphs) {
    graph.usual_ns = quantile(graph.durations, 0.5);
    if (graph.durations.size() > 1) slowest_ns = std::max(slowest_ns, graph.usual_ns);
  }
  Calls training;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const Graph& graph = *graph_of_call[i];
    const bool is_quick = graph.durations.size() > 1 && graph.usual_ns < slowest_ns - slowest_ns / 10;
    if (shows_gradients ? graph.has_gradients : !is_quick) training.push_back(calls[i]);
  }
  return training;
}

// Each span runs from the first of some micro-batches to the end of the update that follows them.
Calls up_to_updates(const Calls& batches, const Calls& updates) {
  Calls spans;
  auto batch = batches.begin();
  for (const NamedCall& update : updates) {
    if (batch != batches.end() && batch->begin_ns < update.begin_ns) spans.push_back(*batch);
    if (!spans.empty()) spans.back().end_ns = update.end_ns;
    while (batch != batches.end() && batch->begin_ns < update.begin_ns) ++batch;
  }
  return spans;
}

// Under gradient accumulation the busiest function computes gradients, and another applies them after every few calls.
// Logging has that rhythm too, so one of the two names must say what its function does.
void join_micro_batches(const Contents& contents, Calls& batches, std::string& event) {
  const bool accumulates = has_word(
      event, {"grad", "grads", "gradient", "gradients", "accumulate", "accum", "micro", "microbatch", "backward"});
  if (!accumulates && has_word(event, {"update", "apply"})) return;
  std::map<std::string_view, Calls> others;
  for (const NamedCall& call : framework_calls(contents)) {
    if (call.name != event && !means_evaluation(call.name) && !means_checkpoint(call.name))
      others[call.name].push_back(call);
  }
  std::pair<bool, std::size_t> best_claim;
  std::string_view best;
  for (const auto& [name, calls] : others) {
    const bool applies = has_word(name, {"apply", "update", "optimizer", "optimiser", "opt", "sgd", "adam"}) &&
                         !has_word(name, {"ema", "target", "metric", "metrics", "stats"});
    const std::pair<bool, std::size_t> claim{applies, up_to_updates(batches, calls).size()};
    if ((!applies && !accumulates) || claim.second < 2 || claim <= best_claim) continue;
    best_claim = claim;
    best = name;
  }
  if (best.empty() || 3 * best_claim.second > 2 * batches.size()) return;
  batches = up_to_updates(batches, others[best]);
  event = best;
}

// PyTorch annotates the optimizer by itself. All that runs from one update to the next is a step.
Calls up_to_optimizer(const Contents& contents, Calls updates) {
  Nanos begin_ns = updates.front().begin_ns;
  for (const Event& event : contents.trace.threads[updates.front().thread].events) {
    if (contents.role_of(event.site) != Role::kFrame) begin_ns = std::min(begin_ns, event.begin_ns);
  }
  for (NamedCall& update : updates) update.begin_ns = std::exchange(begin_ns, update.end_ns);
  return updates;
}

}  // namespace

TrainingCalls find_training_calls(const Contents& contents, const std::string& step_event) {
  TrainingCalls found{step_event, {}};
  const std::vector<Repeat> candidates = step_event.empty() ? step_candidates(contents) : std::vector<Repeat>();
  if (step_event.empty() && candidates.empty()) return found;
  if (step_event.empty()) found.event = candidates[0].name;
  Calls calls = calls_named(contents.trace, found.event);
  if (calls.empty()) return found;
  if (is_optimizer_step(found.event)) {
    calls = up_to_optimizer(contents, std::move(calls));
  } else if (step_event.empty() && is_keras_batch(found.event)) {
    calls = without_validation(contents.trace, calls);
  } else if (step_event.empty()) {
    join_micro_batches(contents, calls, found.event);
  }
  for (const NamedCall& call : calls) {
    found.calls.push_back(marker_at({call.begin_ns, call.end_ns}, call.thread, found.calls.size()));
  }
  return found;
}

}  // namespace stepprof::detail::command
