#include "read/infer/turns.hpp"

#include <set>

namespace stepprof::detail::command {
namespace {

// A turn is taken to have at most this many rounds. A WGAN commonly has six.
constexpr std::size_t kMostRoundsPerTurn = 12;

// Returns true if the loop's fetches belong to its training. If the model usually runs between one fetch and the next
// with no gradient, the loader that the profile shows is that of the validation.
bool is_driven_by_loader(const WorkSequence& work, const std::vector<WorkRange>& rounds) {
  std::size_t with_fetch = 0;
  std::size_t with_validation = 0;
  for (std::size_t i = 1; i < rounds.size(); ++i) {
    const WorkRange fetches = fetches_in(work, {rounds[i - 1].end, rounds[i].first});
    with_fetch += fetches.size() > 0 ? 1U : 0U;
    with_validation += runs_model(work, fetches) ? 1U : 0U;
  }
  if (rounds.size() == 1) return count_with(work, {0, rounds[0].first}, sign::kFetch) > 0;
  if (with_fetch + 1 == rounds.size()) return true;
  return kMostRoundsPerTurn * with_fetch >= rounds.size() && 3 * with_validation <= 2 * with_fetch;
}

// Rounds of the same kind train the same model.
using RoundKinds = std::vector<std::uint64_t>;

std::uint64_t mixed(std::uint64_t hash, std::uint64_t value) { return hash * 0x100000001b3 + value + 1; }

RoundKinds kinds_by_gradient_ops(const WorkSequence& work, const std::vector<WorkRange>& rounds) {
  RoundKinds kinds;
  for (const WorkRange round : rounds) {
    std::uint64_t hash = 0;
    for (std::size_t i = round.first; i < round.end; ++i) {
      if (work[i].has(sign::kGradient)) hash = mixed(hash, work[i].site);
    }
    kinds.push_back(hash);
  }
  return kinds;
}

// Returns the number of rounds after which the kinds repeat, or 0 if they do not.
std::size_t period_of(const RoundKinds& kinds) {
  for (std::size_t period = 1; period <= std::min(kMostRoundsPerTurn, kinds.size() / 2); ++period) {
    std::size_t mismatches = 0;
    for (std::size_t i = period; i < kinds.size(); ++i) mismatches += kinds[i] != kinds[i - period] ? 1U : 0U;
    if (mismatches <= 1 + kinds.size() / 20) return period;
  }
  return 0;
}

// Returns true if a few kinds follow each other in a fixed order. The ops of a single model also vary, as with the
// length of a sequence, but not like that.
bool take_turns(const RoundKinds& kinds) {
  constexpr std::size_t kMostKinds = 3;
  const std::set<std::uint64_t> cycle(kinds.end() - static_cast<std::ptrdiff_t>(period_of(kinds)), kinds.end());
  return cycle.size() > 1 && cycle.size() <= kMostKinds;
}

// Returns true if long and short rounds alternate, as those of two models with the same layers do.
bool alternate_in_length(const WorkSequence& work, const std::vector<WorkRange>& rounds) {
  constexpr double kClearlyLonger = 1.25;
  constexpr std::size_t kLeastRounds = 8;
  const auto length = [&](std::size_t i) {
    return static_cast<double>(work[rounds[i].end - 1].end_ns - work[rounds[i].first].begin_ns);
  };
  std::size_t longer[2] = {};
  for (std::size_t i = 1; i < rounds.size(); ++i) {
    if (length(i) > kClearlyLonger * length(i - 1)) ++longer[i % 2];
    if (length(i - 1) > kClearlyLonger * length(i)) ++longer[(i - 1) % 2];
  }
  return rounds.size() >= kLeastRounds && 10 * std::max(longer[0], longer[1]) >= 9 * (rounds.size() - 1);
}

RoundKinds kinds_of(const WorkSequence& work, const std::vector<WorkRange>& rounds, bool begin_with_fetch) {
  RoundKinds kinds(rounds.size());
  if (work[rounds[0].first].is_function) {
    // One function may be traced for two models. But it is also traced anew for the short last batch of an epoch.
    RoundKinds by_graph;
    for (std::size_t i = 0; i < rounds.size(); ++i) {
      const Work& call = work[rounds[i].first];
      kinds[i] = call.site;
      by_graph.push_back(mixed(call.site, static_cast<std::uint64_t>(call.variant)));
    }
    if (!begin_with_fetch && period_of(by_graph) == 2) return by_graph;
  } else if (!begin_with_fetch) {
    RoundKinds by_ops = kinds_by_gradient_ops(work, rounds);
    if (take_turns(by_ops)) return by_ops;
    if (!alternate_in_length(work, rounds)) return kinds;
    for (std::size_t i = 0; i < rounds.size(); ++i) kinds[i] = i % 2;
  }
  return kinds;
}

bool has_rare_kind(const RoundKinds& kinds, std::size_t turns) {
  std::map<std::uint64_t, std::size_t> counts;
  for (const std::uint64_t kind : kinds) ++counts[kind];
  return std::any_of(counts.begin(), counts.end(),
                     [turns](const auto& kind) { return kind.second > 1 && 3 * kind.second <= 2 * turns; });
}

}  // namespace

Turns one_turn_each(const WorkSequence& work, std::vector<WorkRange> rounds) {
  const bool begin_with_fetch = !rounds.empty() && is_driven_by_loader(work, rounds);
  return {std::move(rounds), begin_with_fetch};
}

// A new turn begins when a kind of round comes again, and, in a loop that shows its fetches, with a new batch.
Turns group_into_turns(const WorkSequence& work, const std::vector<WorkRange>& rounds) {
  Turns turns;
  if (rounds.empty()) return turns;
  turns.begin_with_fetch = is_driven_by_loader(work, rounds);
  const RoundKinds kinds = kinds_of(work, rounds, turns.begin_with_fetch);
  std::set<std::uint64_t> in_turn;
  for (std::size_t i = 0; i < rounds.size(); ++i) {
    const bool has_new_batch =
        i > 0 && (!turns.begin_with_fetch || count_with(work, {rounds[i - 1].end, rounds[i].first}, sign::kFetch) > 0);
    if (i == 0 || (has_new_batch && in_turn.count(kinds[i]) != 0)) {
      turns.training.push_back(rounds[i]);
      in_turn.clear();
    }
    turns.training.back().end = rounds[i].end;
    in_turn.insert(kinds[i]);
  }
  turns.are_lopsided = !turns.begin_with_fetch && has_rare_kind(kinds, turns.training.size());
  return turns;
}

}  // namespace stepprof::detail::command
