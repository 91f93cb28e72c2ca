#include "read/infer/rounds.hpp"

namespace stepprof::detail::command {
namespace {

using Ranges = std::vector<WorkRange>;

// Work with any of these signs belongs to the next batch, so it ends the update of the previous one.
constexpr Signs kNextBatch = sign::kFetch | sign::kLayer | sign::kGradient;

// A pass is one call of a function that computes gradients, or an unbroken run of ops that do.
Ranges gradient_passes(const WorkSequence& work) {
  Ranges passes;
  for (std::size_t i = 0; i < work.size(); ++i) {
    if (!work[i].has(sign::kGradient)) continue;
    const bool continues = !passes.empty() && passes.back().end == i && !work[i].is_function &&
                           !work[i - 1].is_function && !work[i - 1].has(sign::kUpdate);
    if (!continues) passes.push_back({i, i});
    passes.back().end = i + 1;
  }
  return passes;
}

std::size_t second_largest(std::vector<std::size_t> values) {
  if (values.size() < 2) return 0;
  std::nth_element(values.begin(), values.begin() + 1, values.end(), std::greater<>());
  return values[1];
}

// TensorFlow's eager gradients of a simple model use only ordinary ops, so there the updates are the only evidence.
// Each variable has its own. A round's updates end where the model runs, or, if it has no layers, at a long interval.
Ranges runs_of_updates(const WorkSequence& work) {
  std::vector<std::size_t> updates;
  std::vector<std::size_t> intervals;
  for (std::size_t i = 0; i < work.size(); ++i) {
    if (!work[i].has(sign::kUpdate)) continue;
    if (!updates.empty()) intervals.push_back(i - updates.back());
    updates.push_back(i);
  }
  const bool has_model = runs_model(work, {0, work.size()});
  const std::size_t long_interval = second_largest(intervals) / 2;
  Ranges runs;
  for (const std::size_t update : updates) {
    const WorkRange since{runs.empty() ? 0 : runs.back().end, update + 1};
    if (runs.empty() || (has_model ? runs_model(work, since) : since.size() > long_interval))
      runs.push_back({update, update});
    runs.back().end = update + 1;
  }
  return runs;
}

// Returns, for each pass, the position just after the last optimizer update that follows it, or 0 if none does.
std::vector<std::size_t> ends_of_optimizer_updates(const WorkSequence& work, const Ranges& passes) {
  std::vector<std::size_t> ends(passes.size());
  for (std::size_t pass = 0; pass < passes.size(); ++pass) {
    const std::size_t next_pass = pass + 1 < passes.size() ? passes[pass + 1].first : work.size();
    for (std::size_t i = passes[pass].end - 1; i < next_pass; ++i) {
      if (work[i].has(sign::kUpdate)) {
        ends[pass] = i + 1;
      } else if (ends[pass] != 0 && work[i].has(kNextBatch)) {
        break;
      }
    }
  }
  return ends;
}

// Does the same for a loop without an optimizer, where an update is the arithmetic between a pass and the next batch.
// Summing a loss is arithmetic too, so a pass with much less of it than others is a micro-batch.
std::vector<std::size_t> ends_of_own_updates(const WorkSequence& work, const Ranges& passes) {
  constexpr std::size_t kOpsPerFused = 4;
  std::vector<std::size_t> ends;
  std::vector<std::size_t> amounts;
  for (const WorkRange pass : passes) {
    std::size_t& end = ends.emplace_back(pass.end);
    std::size_t& amount = amounts.emplace_back();
    for (std::size_t i = pass.end; i < work.size() && !work[i].has(kNextBatch); ++i) {
      if (!work[i].has(sign::kArithmetic)) continue;
      amount += work[i].has(sign::kFused) ? kOpsPerFused : 1;
      end = i + 1;
    }
  }
  // The first update may also create the optimizer's state, so the second largest is the measure.
  const std::size_t usual = second_largest(amounts);
  if (usual < 2) return ends;
  for (std::size_t pass = 0; pass < passes.size(); ++pass) {
    if (amounts[pass] < std::max<std::size_t>(2, usual / 4)) ends[pass] = 0;
  }
  return ends;
}

// Groups the passes by the update that follows them. Each range indexes `passes`.
Ranges passes_of_updates(const std::vector<std::size_t>& update_ends) {
  Ranges groups;
  std::size_t first = 0;
  for (std::size_t pass = 0; pass < update_ends.size(); ++pass) {
    if (update_ends[pass] != 0) groups.push_back({std::exchange(first, pass + 1), pass + 1});
  }
  return groups;
}

bool updates_after_each_pass(const Ranges& groups) {
  const auto singles = std::count_if(groups.begin(), groups.end(), [](WorkRange group) { return group.size() == 1; });
  return 3 * static_cast<std::size_t>(singles) >= 2 * groups.size();
}

}  // namespace

std::vector<WorkRange> find_rounds(const WorkSequence& work) {
  const Ranges passes = gradient_passes(work);
  if (passes.empty()) return runs_of_updates(work);
  std::vector<std::size_t> update_ends = ends_of_optimizer_updates(work, passes);
  // An optimizer shows no events once it is compiled, so it has to appear in the second half of the loop too.
  const auto second_half = update_ends.begin() + static_cast<std::ptrdiff_t>((passes.size() - 1) / 2);
  if (*std::max_element(second_half, update_ends.end()) == 0) update_ends = ends_of_own_updates(work, passes);

  const Ranges groups = passes_of_updates(update_ends);
  const bool accumulates = !updates_after_each_pass(groups);
  Ranges rounds;
  for (const WorkRange group : groups) {
    std::size_t first = passes[group.first].first;
    // In a loop that does not accumulate, a batch without an update is no micro-batch. A function has then been used
    // for evaluation, or a loss scaler has skipped the update of a step.
    for (std::size_t pass = group.first; !accumulates && pass + 1 < group.end; ++pass) {
      const WorkRange next = passes[pass + 1];
      if (work[first].is_function && work[first].site == work[next.first].site) {
        first = next.first;
      } else if (count_with(work, {passes[pass].end, next.first}, sign::kFetch) > 0) {
        rounds.push_back({std::exchange(first, next.first), passes[pass].end});
      }
    }
    rounds.push_back({first, update_ends[group.end - 1]});
  }
  return rounds;
}

}  // namespace stepprof::detail::command
