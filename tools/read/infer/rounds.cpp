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

// TensorFlow's eager gradients of a simple model use only ordinary ops, so there the updates are the only evidence.
Ranges runs_of_updates(const WorkSequence& work) {
  Ranges runs;
  bool is_open = false;
  for (std::size_t i = 0; i < work.size(); ++i) {
    if (work[i].has(kNextBatch) || work[i].is_function) is_open = false;
    if (!work[i].has(sign::kUpdate)) continue;
    if (!std::exchange(is_open, true)) runs.push_back({i, i});
    runs.back().end = i + 1;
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
  if (passes.size() < 2) return ends;
  // The first update may also create the optimizer's state, so the second largest is the measure.
  std::vector<std::size_t> largest = amounts;
  std::nth_element(largest.begin(), largest.begin() + 1, largest.end(), std::greater<>());
  if (largest[1] < 2) return ends;
  for (std::size_t pass = 0; pass < passes.size(); ++pass) {
    if (amounts[pass] < std::max<std::size_t>(2, largest[1] / 4)) ends[pass] = 0;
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
  if (passes_of_updates(update_ends).empty()) update_ends = ends_of_own_updates(work, passes);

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
