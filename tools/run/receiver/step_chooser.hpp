// Finds, among one thread's ranges, the one that marks its loop. It counts starts and reads no clock, so every rank of
// a job makes the same choice at the same point.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <functional>

#include "run/range_names.hpp"

namespace stepprof::detail::run {

// Describes all the ranges whose names have one stem.
struct Candidate {
  std::size_t key = 0;
  std::int64_t starts = 0;
  Likeness likeness = Likeness::kPlain;
  int depth = 0;  // The fewest ranges that were ever open around it, not counting those that look like an epoch.
  bool is_in_repeating_range = false;
  // When the range first started, counted in starts of any range on the thread.
  std::int64_t first_start = 0;
  std::int64_t last_start = 0;
  std::int64_t chosen_starts_before = 0;  // How often the chosen range had started when this one first did.
};

class StepChooser {
 public:
  // After this many steps a choice gives way only to a loop that outlasts it.
  static constexpr std::int64_t kSettled = 128;

  explicit StepChooser(bool is_main_thread) noexcept : is_main_thread_(is_main_thread) {}

  static std::size_t key_of(std::string_view stem) noexcept { return std::hash<std::string_view>()(stem); }

  const Candidate& note_start(std::string_view stem, bool is_input, const Candidate* parent) noexcept {
    const int depth = parent == nullptr ? 0 : parent->depth + (parent->likeness == Likeness::kEpoch ? 0 : 1);
    const bool is_in_repeating_range = depth > 0 && parent->starts > 1;
    const std::size_t key = key_of(stem);
    Candidate& candidate = place_of(key);
    if (candidate.starts == 0 || candidate.key != key) {
      // "next batch" may be input, and is then no more like a step than any other name.
      const Likeness likeness = std::min(likeness_of(stem), is_input ? Likeness::kPlain : Likeness::kStep);
      candidate = {key, 0, likeness, depth, false, starts_ + 1, 0, chosen_ != nullptr ? chosen_->starts : 0};
    }
    ++candidate.starts;
    candidate.depth = std::min(candidate.depth, depth);
    candidate.is_in_repeating_range = is_in_repeating_range;
    candidate.last_start = ++starts_;
    return candidate;
  }

  // Returns true if the candidate has repeated enough to be chosen, or to replace this thread's current choice.
  bool prefers(const Candidate& candidate) const noexcept {
    if (candidate.starts < starts_needed(candidate)) return false;
    return chosen_ == nullptr || outlasts_choice(candidate) || outranks_choice(candidate);
  }

  // Returns a score that can be compared across threads. Higher is better.
  int standing_of(const Candidate& candidate) const noexcept {
    return (is_main_thread_ ? 4000 : 1000) + 1000 * static_cast<int>(candidate.likeness) -
           std::min(candidate.depth, 999);
  }

  const Candidate* chosen() const noexcept { return chosen_; }
  void choose(const Candidate* candidate) noexcept { chosen_ = candidate; }

 private:
  static constexpr std::size_t kCapacity = 256;
  static constexpr std::int64_t kFew = 3;
  static constexpr std::int64_t kMany = 16;

  // A layer repeats before the iteration around it does, so what is nested has to wait.
  std::int64_t starts_needed(const Candidate& candidate) const noexcept {
    if (candidate.depth == 0 || candidate.likeness == Likeness::kStep) return is_main_thread_ ? kFew : kMany;
    return candidate.is_in_repeating_range ? 2 * kSettled : kMany;
  }

  // Returns true if the current choice was only a loop of the set-up. A validation loop also comes later, but is the
  // shorter one.
  bool outlasts_choice(const Candidate& candidate) const noexcept {
    return candidate.first_start > chosen_->last_start && candidate.depth <= chosen_->depth &&
           candidate.starts >= std::max(kMany, chosen_->starts + 1);
  }

  // A range that starts as often as the choice would give the same steps, and one that starts far less is an epoch.
  bool outranks_choice(const Candidate& candidate) const noexcept {
    return standing_of(candidate) > standing_of(*chosen_) && std::abs(candidate.starts - chosen_->starts) > 1 &&
           candidate.chosen_starts_before < kSettled && chosen_->starts <= kSettled * candidate.starts;
  }

  // Returns the key's entry, or else the least used one nearby, so that names that never repeat do not crowd out the
  // loop's.
  Candidate& place_of(std::size_t key) noexcept {
    constexpr std::size_t kProbes = 8;
    Candidate* spare = nullptr;
    for (std::size_t i = 0; i < kProbes; ++i) {
      Candidate& entry = candidates_[(key + i) % kCapacity];
      if (entry.starts > 0 && entry.key == key) return entry;
      if (&entry != chosen_ && (spare == nullptr || is_less_used(entry, *spare))) spare = &entry;
    }
    return *spare;
  }

  static bool is_less_used(const Candidate& a, const Candidate& b) noexcept {
    return a.starts != b.starts ? a.starts < b.starts : a.last_start < b.last_start;
  }

  const bool is_main_thread_;
  std::int64_t starts_ = 0;
  const Candidate* chosen_ = nullptr;
  Candidate candidates_[kCapacity];
};

}  // namespace stepprof::detail::run
