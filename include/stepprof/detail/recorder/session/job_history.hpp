// Keeps the step times, stack samples and sampled scopes of a whole job, in constant memory. The job is divided into
// parts, and neighbouring parts are merged as it grows.
#pragma once

#include <mutex>
#include <stepprof/detail/analysis/summary.hpp>
#include <stepprof/detail/sources/stacks/sample_set.hpp>
#include <stepprof/detail/sources/steps/job_statistics.hpp>
#include <stepprof/detail/sources/steps/step_signals.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// Sums the scopes of blocks of sampled steps. Each block counts as many times as the blocks that it stands for.
struct WeightedScopes {
  Vector<TimeRow> rows;
  std::int64_t steps = 0;
  Nanos step_ns = 0;  // The total length of those steps.

  // Past `most_rows`, the smallest rows are dropped.
  void add(const WeightedScopes& other, std::size_t most_rows) {
    append(rows, other.rows);
    rows = ranked(std::move(rows));
    if (rows.size() > most_rows) rows.resize(most_rows);
    steps += other.steps;
    step_ns += other.step_ns;
  }
};

class JobHistory {
 public:
  struct Part {
    std::int64_t steps = 0;
    std::int64_t last_label = 0;
    Ticks wall = 0;
    Ticks training = 0;
    Nanos runnable_ns = 0;
    stacks::SampleSet samples;
    WeightedScopes scopes;
  };

  struct Contents {
    Vector<Part> parts;
    WeightedScopes scopes;           // This covers the whole job, with more rows than a part has.
    std::int64_t sampled_steps = 0;  // The number of steps whose scopes were recorded.
  };

  explicit JobHistory(const StepSignals& signals) noexcept : signals_(signals) {}

  // The collector calls this with each round's stack samples. Those from after the latest step are held back, because
  // no further step may come.
  void add_samples(const Vector<Word>& records) {
    const Ticks first_end = signals_.first_end.load(std::memory_order_relaxed);
    const Ticks last_end = signals_.last_end.load(std::memory_order_relaxed);
    if (std::exchange(held_after_, last_end) != last_end) in_steps_.add(std::exchange(held_, {}));
    for_each_record(records.data(), records.data() + records.size(), [&](RecordView view) {
      const stacks::SampleRecord record = stacks::sample_in(view);
      if (first_end == 0 || record.at <= first_end) return;
      if (record.at - first_end <= done_.wall) return add_late_sample(record, record.at - first_end);
      (record.at <= last_end ? in_steps_ : held_).add(record);
    });
  }

  // The collector calls this to end a part with the job's latest step. `runnable_ns` is how long the training
  // thread has waited for a core so far.
  void end_part(const StepTotals& totals, Nanos runnable_ns) {
    if (totals.set_apart() == nullptr || totals.measured().steps == done_.steps) return;
    const StepTotals::Sums& sums = totals.measured();
    Part all;
    all.steps = sums.steps;
    all.runnable_ns = runnable_ns;
    all.wall = static_cast<Ticks>(totals.end()) - signals_.first_end.load(std::memory_order_relaxed);
    for (const Activity activity : {Activity::kInput, Activity::kHostCompute, Activity::kWait})
      all.training += static_cast<Ticks>(sums.spent[activity]);

    const std::lock_guard<std::mutex> lock(mutex_);
    contents_.parts.push_back({all.steps - done_.steps, totals.last_label(), all.wall - done_.wall,
                               all.training - done_.training, all.runnable_ns - done_.runnable_ns,
                               std::exchange(in_steps_, {}), std::exchange(scopes_of_next_part_, {})});
    done_ = all;
    if (contents_.parts.size() > kMostParts) merge_smallest_parts();
  }

  // The saver calls this with a block of `steps` sampled steps, of which the first has this Step::index.
  void add_scopes(const WeightedScopes& block, std::int64_t steps, std::int64_t first_index) {
    const std::lock_guard<std::mutex> lock(mutex_);
    contents_.scopes.add(block, kMostRowsOfJob);
    contents_.sampled_steps += steps;
    std::int64_t last_index = 0;
    for (Part& part : contents_.parts) {
      if ((last_index += part.steps) >= first_index) return part.scopes.add(block, kMostRowsOfPart);
    }
    scopes_of_next_part_.add(block, kMostRowsOfPart);
  }

  Contents copy() const {
    const std::lock_guard<std::mutex> lock(mutex_);
    return contents_;
  }

 private:
  static constexpr std::size_t kMostParts = 40;
  static constexpr std::size_t kMostRowsOfPart = 16;
  static constexpr std::size_t kMostRowsOfJob = 512;

  // Samples arrive up to a round of the sampler late, when their part may have ended. `age` is the time since the end
  // of the first step.
  void add_late_sample(const stacks::SampleRecord& record, Ticks age) {
    const std::lock_guard<std::mutex> lock(mutex_);
    Ticks end = 0;
    for (Part& part : contents_.parts) {
      if ((end += part.wall) >= age) return part.samples.add(record);
    }
  }

  // Merges the two neighbours with the smallest share of the job's time plus its steps. Counting both keeps detail in a
  // quick stretch that a slow one has since dwarfed, and the other way round.
  void merge_smallest_parts() {
    Vector<Part>& parts = contents_.parts;
    const auto size_from = [&](std::size_t i) {
      return ratio(parts[i].wall + parts[i + 1].wall, done_.wall) +
             ratio(parts[i].steps + parts[i + 1].steps, done_.steps);
    };
    std::size_t first = 0;
    for (std::size_t i = 1; i + 1 < parts.size(); ++i) {
      if (size_from(i) < size_from(first)) first = i;
    }
    Part& merged = parts[first];
    const Part& next = parts[first + 1];
    merged.steps += next.steps;
    merged.last_label = next.last_label;
    merged.wall += next.wall;
    merged.training += next.training;
    merged.runnable_ns += next.runnable_ns;
    merged.samples.add(next.samples);
    merged.scopes.add(next.scopes, kMostRowsOfPart);
    parts.erase(parts.begin() + static_cast<std::ptrdiff_t>(first + 1));
  }

  const StepSignals& signals_;

  // Only the collector uses these members.
  stacks::SampleSet in_steps_;
  stacks::SampleSet held_;
  Ticks held_after_ = 0;
  Part done_;  // The totals of the parts so far.

  mutable std::mutex mutex_;  // This mutex guards the members below.
  Contents contents_;
  WeightedScopes scopes_of_next_part_;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
