#include "read/infer/repeats.hpp"

#include <cstdlib>
#include <map>
#include <numeric>
#include <set>
#include <stepprof/detail/analysis/model/quantiles.hpp>
#include <stepprof/detail/base/figures.hpp>

#include "read/vocabulary.hpp"
#include "support/console.hpp"
#include "support/strings.hpp"

namespace stepprof::detail::command {
namespace {

// A pool may run each step on another thread, and replicas run one step side by side.
void join_calls(std::vector<NamedCall>& calls) { join_overlapping(calls, Touching::kKeepApart); }

template <class Counts>
std::vector<NamedCall> calls_of_sites(const Trace& trace, Counts counts) {
  std::vector<bool> is_counted;
  for (std::uint32_t site = 0; site < trace.sites.size(); ++site) is_counted.push_back(counts(site));
  std::vector<NamedCall> calls;
  for (std::uint32_t thread = 0; thread < trace.threads.size(); ++thread) {
    for (const Event& event : trace.threads[thread].events) {
      if (is_counted[event.site]) calls.push_back({event.begin_ns, event.end_ns, thread, trace.sites[event.site].name});
    }
  }
  return calls;
}

// PyTorch's ops repeat with each layer, so there only an annotation can stand for a step.
bool may_be_step(const Contents& contents, std::uint32_t site) {
  return contents.trace.producer != Producer::kPyTorch ||
         (contents.role_of(site) == Role::kPlain && !starts_with(contents.trace.sites[site].name, "## Call "));
}

std::map<std::string_view, std::vector<NamedCall>> calls_by_name(const Contents& contents) {
  const Trace& trace = contents.trace;
  std::map<std::string_view, std::vector<NamedCall>> by_name;
  std::vector<std::vector<NamedCall>*> of_site;
  for (std::uint32_t site = 0; site < trace.sites.size(); ++site) {
    of_site.push_back(may_be_step(contents, site) ? &by_name[trace.sites[site].name] : nullptr);
  }
  for (std::uint32_t thread = 0; thread < trace.threads.size(); ++thread) {
    for (const Event& event : trace.threads[thread].events) {
      if (of_site[event.site] != nullptr) of_site[event.site]->push_back({event.begin_ns, event.end_ns, thread, {}});
    }
  }
  for (auto& entry : by_name) {
    show_progress("looking for steps");
    join_calls(entry.second);
  }
  return by_name;
}

std::vector<Nanos> intervals_of(const std::vector<NamedCall>& calls) {
  std::vector<Nanos> intervals;
  for (std::size_t i = 1; i < calls.size(); ++i) intervals.push_back(calls[i].begin_ns - calls[i - 1].begin_ns);
  return intervals;
}

// Three intervals in four lie within half a period of it, which leaves room for warming up and for checkpoints. An
// inner op that comes in bursts passes that test too, but spends nearly all the time between bursts.
bool is_regular(std::vector<Nanos> intervals, Nanos period_ns) {
  const Nanos span_ns = std::accumulate(intervals.begin(), intervals.end(), Nanos{0});
  if (period_ns < span_ns / static_cast<Nanos>(10 * intervals.size())) return false;
  for (Nanos& interval : intervals) interval = std::abs(interval - period_ns);
  return quantile(std::move(intervals), 0.75) <= period_ns / 2;
}

// The stronger, the later.
enum class Claim : std::uint8_t { kTwice, kRegular, kEvaluation, kCalledOnce, kCalledOften, kNamedForTraining };

Claim claim_of_framework_call(std::string_view name, std::size_t calls) {
  if (means_evaluation(name)) return Claim::kEvaluation;
  if (calls == 1) return Claim::kCalledOnce;
  const bool trains = is_keras_batch(name) || is_optimizer_step(name) ||
                      has_word(name, {"train", "training", "grad", "grads", "gradient", "gradients"}) ||
                      (has_word(name, {"update", "step"}) && !has_word(name, {"dynamic", "state"}));
  return trains ? Claim::kNamedForTraining : Claim::kCalledOften;
}

}  // namespace

std::vector<NamedCall> calls_named(const Trace& trace, std::string_view name) {
  std::vector<NamedCall> calls = calls_of_sites(trace, [&](auto site) { return trace.sites[site].name == name; });
  join_calls(calls);
  return calls;
}

std::vector<NamedCall> framework_calls(const Contents& contents) {
  std::vector<NamedCall> calls =
      calls_of_sites(contents.trace, [&](auto site) { return contents.role_of(site) == Role::kFrameworkCall; });
  join_calls(calls);
  return calls;
}

std::vector<Repeat> step_candidates(const Contents& contents) {
  const Trace& trace = contents.trace;
  std::set<std::string_view> functions;
  for (const NamedCall& call : framework_calls(contents)) functions.insert(call.name);
  std::vector<std::pair<Claim, Repeat>> found;
  for (const auto& [name, calls] : calls_by_name(contents)) {
    const std::vector<Nanos> intervals = intervals_of(calls);
    Repeat repeat{std::string(name), calls.size(), quantile(intervals, 0.5)};
    for (const NamedCall& call : calls) repeat.covered_ns += call.end_ns - call.begin_ns;
    // One or two calls prove nothing, unless they are most of the profile.
    const bool fills_profile = repeat.covered_ns > (trace.end_ns - trace.begin_ns) / 2;
    const bool is_function = functions.count(name) != 0 || is_keras_batch(name) || name == "train_function";
    if ((is_function && (calls.size() > 1 || fills_profile)) || (is_optimizer_step(name) && !calls.empty())) {
      found.emplace_back(claim_of_framework_call(name, calls.size()), std::move(repeat));
    } else if (calls.size() >= (fills_profile ? 2U : 3U) && is_regular(intervals, repeat.period_ns)) {
      found.emplace_back(calls.size() > 2 ? Claim::kRegular : Claim::kTwice, std::move(repeat));
    }
  }
  std::stable_sort(found.begin(), found.end(), [](const auto& a, const auto& b) {
    return std::tie(a.first, a.second.covered_ns) > std::tie(b.first, b.second.covered_ns);
  });
  std::vector<Repeat> candidates;
  candidates.reserve(found.size());
  for (auto& entry : found) candidates.push_back(std::move(entry.second));
  return candidates;
}

std::string repeats_text(const std::vector<Repeat>& repeats, std::size_t most) {
  std::string text;
  for (std::size_t i = 0; i < std::min(repeats.size(), most); ++i) {
    const Repeat& repeat = repeats[i];
    add_item(text, in_quotes(repeat.name, 200) + " (" + counted(repeat.calls, "call") +
                       (repeat.calls > 1 ? ", every " + duration_text(repeat.period_ns) : "") + ')');
  }
  return text;
}

}  // namespace stepprof::detail::command
