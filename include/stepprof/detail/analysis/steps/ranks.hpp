// Compares the ranks of one capture. They move in lockstep, so the others wait for the rank that waits least.
#pragma once

#include <algorithm>
#include <optional>
#include <stepprof/detail/analysis/summary.hpp>
#include <stepprof/detail/base/sort.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// Holds one rank's mean times per step.
struct RankFigures {
  int rank = 0;
  Nanos step_ns = 0;
  Nanos waiting_ns = 0;  // The time in wait scopes and collectives.
  Nanos input_ns = 0;
  bool wait_is_measured = true;  // If false, the rank's waiting looks like work.
  String host = {};  // It is set for a framework's profile, whose user knows the hosts by name and not by rank.

  Nanos working_ns() const noexcept { return step_ns - waiting_ns; }
};

inline RankFigures rank_figures(int rank, const Summary& summary) {
  const ByActivity<double>& spent = summary.spent_ns;
  return {rank, static_cast<Nanos>(summary.training_ns()),
          static_cast<Nanos>(spent[Activity::kWait] + spent[Activity::kCollective]),
          static_cast<Nanos>(spent[Activity::kInput]), spent[Activity::kWait] + spent[Activity::kCollective] > 0};
}

struct Straggler {
  RankFigures slowest;
  RankFigures typical;  // The median of the other ranks.
  std::size_t unmeasured_ranks = 0;
};

// Returns the rank that works notably longer than a typical one, if any. Ranks whose waiting is unknown are left out.
inline std::optional<Straggler> find_straggler(const Vector<RankFigures>& all) {
  Vector<RankFigures> ranks;
  for (const RankFigures& rank : all) {
    if (rank.wait_is_measured) ranks.push_back(rank);
  }
  if (ranks.size() < 2) return std::nullopt;
  sort_stably(ranks, [](const RankFigures& a, const RankFigures& b) {
    return a.working_ns() != b.working_ns() ? a.working_ns() < b.working_ns() : a.rank < b.rank;
  });
  const Straggler found{ranks.back(), ranks[(ranks.size() - 2) / 2], all.size() - ranks.size()};
  const Nanos excess_ns = found.slowest.working_ns() - found.typical.working_ns();
  if (to_double(excess_ns) <= kStragglerShare * to_double(found.slowest.step_ns)) return std::nullopt;
  return found;
}

inline String straggler_text(const Straggler& straggler) {
  const auto work = [](const RankFigures& rank) {
    return duration_text(rank.working_ns()) + " a step (input " + duration_text(rank.input_ns) + ") and waits " +
           duration_text(rank.waiting_ns);
  };
  return "The ranks differ: rank " + decimal(straggler.slowest.rank) + " is the one that the others wait for. It " +
         (straggler.slowest.host.empty() ? "" : "is " + in_quotes(straggler.slowest.host) + ", and ") + "works " +
         work(straggler.slowest) + "; a typical rank works " + work(straggler.typical) + '.' +
         (straggler.unmeasured_ranks == 0 ? ""
                                          : " This leaves out " + counted(straggler.unmeasured_ranks, "rank") +
                                                " with no wait scope, whose waiting is not measured.");
}

inline Finding straggler_finding(const Straggler& straggler) {
  return {codes::kStraggler,
          straggler_text(straggler),
          to_double(straggler.slowest.working_ns() - straggler.typical.working_ns()),
          {{"rank", to_double(straggler.slowest.rank)}}};
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
