// Chooses the steps whose scopes are recorded for the summary of the whole job, within a fixed share of its time.
//
// The job is cut into rounds, and each round into blocks of equally many steps. One block of each round is chosen at
// random, and stands for all of them:
//
//   | . . . | x x x | . . . | . . . || . . . | . . . | . . . | x x x || ...
//
// If the budget allows, a round has just one block, and every step is sampled. Blocks are counted in steps and not in
// time, because a timer would more often pick the steps that follow slow ones.
#pragma once

#include <algorithm>
#include <stepprof/detail/base/random.hpp>
#include <stepprof/detail/recorder/config/plan.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

class StepSampling {
 public:
  // Sampling may take one part in this many of the job's time, which is 0.3%.
  static constexpr std::int64_t kBudget = 333;
  // These are generous estimates of the CPU time that all threads spend on a sampled step, and on each of its scopes.
  static constexpr Nanos kStepCost = 20 * kMicrosecond;
  static constexpr Nanos kScopeCost = 150;

  StepSampling(bool is_on, std::uint64_t seed) noexcept : next_change_(is_on ? 1 : kNever), random_(seed) {}

  bool is_open() const noexcept { return is_open_; }
  // Returns true if advance() has nothing to do once `seen` steps have ended.
  bool is_idle(std::int64_t seen) const noexcept { return !is_open_ && seen < next_change_; }
  // Returns the number of blocks that the open one stands for.
  std::int64_t weight() const noexcept { return blocks_; }

  // Call this as the `seen`th step ends, `elapsed_ns` after the end of the first. `scopes_per_step` is what the latest
  // block held. Returns true if a block has closed. The next one may have opened at once.
  bool advance(std::int64_t seen, Nanos elapsed_ns, std::int64_t scopes_per_step) noexcept {
    if (next_change_ == kNever) return false;
    // If steps have become much slower, the round would last too long.
    if (elapsed_ns > round_began_ns_ + 4 * std::max(round_ns_, kLongestRound)) round_end_ = seen;
    const bool has_closed = is_open_ && seen >= std::min(block_begin_ + block_steps_, round_end_);
    if (seen >= round_end_) begin_round(seen, elapsed_ns, scopes_per_step);
    const std::int64_t block_end = block_begin_ + block_steps_;
    is_open_ = seen >= block_begin_ && seen < block_end;
    next_change_ = seen < block_begin_ ? block_begin_ : is_open_ ? block_end : round_end_;
    return has_closed;
  }

 private:
  // A young job has short rounds, so that even a job of a few seconds has dozens.
  static constexpr Nanos kShortestRound = 50 * kMillisecond;
  static constexpr Nanos kLongestRound = kSecond;

  void begin_round(std::int64_t seen, Nanos elapsed_ns, std::int64_t scopes_per_step) noexcept {
    const Nanos step_ns =
        std::max<Nanos>((elapsed_ns - round_began_ns_) / std::max<std::int64_t>(seen - round_begin_, 1), 1);
    const Nanos cost_ns = kStepCost + scopes_per_step * kScopeCost;
    const Nanos wanted_ns = std::clamp(elapsed_ns / 16, kShortestRound, kLongestRound);
    // The first rounds are limited to the steps seen so far, because little is known of their time and cost.
    const std::int64_t steps = std::clamp<std::int64_t>(wanted_ns / step_ns, 1, seen);
    blocks_ = seen == 1 ? 1 : (cost_ns * kBudget - 1) / step_ns + 1;
    block_steps_ = std::max<std::int64_t>(steps / blocks_, 1);
    block_begin_ = seen + random_.below(blocks_) * block_steps_;
    round_begin_ = seen;
    round_end_ = seen + blocks_ * block_steps_;
    round_began_ns_ = elapsed_ns;
    round_ns_ = (round_end_ - seen) * step_ns;
  }

  bool is_open_ = false;
  std::int64_t next_change_;
  std::int64_t round_begin_ = 0;
  std::int64_t round_end_ = 1;  // The job's first step is never sampled.
  Nanos round_began_ns_ = 0;
  Nanos round_ns_ = 0;  // How long the round is expected to last.
  std::int64_t blocks_ = 1;
  std::int64_t block_steps_ = 1;
  std::int64_t block_begin_ = 0;
  Random random_;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
