// Measures each part of a capture's steps once in each block of consecutive steps, which shows how much it varies.
#include "diff/measures.hpp"

namespace stepprof::detail::command {
namespace {

// Counts the steps in which one kind of time was measured. A series leaves out the blocks that have no such step.
struct KnownSteps {
  std::vector<std::size_t> in_block;  // The number of such steps in each block.
  std::vector<std::size_t> place;     // The index of each block in a series.
  std::size_t blocks = 0;
  std::size_t steps = 0;

  void add_block(std::size_t count) {
    in_block.push_back(count);
    place.push_back(blocks);
    blocks += count > 0 ? 1U : 0U;
    steps += count;
  }
};

// Returns the steps, and only those scopes that overlap `interval`. A scope table takes time for every name in its
// trace, so this keeps the tables of all blocks together about as quick as one table of the whole trace.
Trace scopes_during(const Trace& trace, Interval interval) {
  Trace part;
  part.steps = trace.steps;
  std::vector<std::uint32_t> site_in_part(trace.sites.size(), kNoIndex);
  for (const Thread& thread : trace.threads) {
    Vector<Event>& events = part.threads.emplace_back().events;
    for (const Event& event : thread.events) {
      if (event.begin_ns > interval.end_ns) break;
      if (event.end_ns < interval.begin_ns) continue;
      std::uint32_t& site = site_in_part[event.site];
      if (site == kNoIndex) {
        site = static_cast<std::uint32_t>(part.sites.size());
        part.sites.push_back(trace.sites[event.site]);
      }
      events.emplace_back(event.begin_ns, event.end_ns, site);
    }
  }
  return part;
}

class SeriesBuilder {
 public:
  SeriesBuilder(const Capture& capture, JobMeasures& measures)
      : trace_(capture.trace),
        steps_(capture.analysis.overview().steps),
        measures_(measures),
        start_(capture.summary.first_measured()),
        blocks_(std::min(steps_.size() - start_, kMostBlocks)) {}

  void build() {
    for (std::size_t block = 0; block < blocks_; ++block) {
      all_.add_block(first_of(block + 1) - first_of(block));
      whole_.add_block(count_in(block, [](const Step& step) { return !step.lacks_scopes; }));
      clocked_.add_block(count_in(block, [](const Step& step) { return step.clocks != ThreadClocks::kNone; }));
    }
    measures_.groups.insert({Group::kClass, Group::kKernel});
    if (whole_.steps > 0) measures_.groups.insert({Group::kScope, Group::kAside});
    for (std::size_t block = 0; block < blocks_; ++block) {
      show_progress("comparing " + trace_.host);
      add_steps(block);
      add_thread_times(block);
      add_tables(block);
    }
    add_asides();
  }

 private:
  // Returns the index of the block's first step. A block ends where the next one begins.
  std::size_t first_of(std::size_t block) const { return start_ + (steps_.size() - start_) * block / blocks_; }
  const Step& on_host(std::size_t position) const { return trace_.steps[steps_[position].step]; }

  template <class Test>
  std::size_t count_in(std::size_t block, Test test) const {
    std::size_t count = 0;
    for (std::size_t i = first_of(block); i < first_of(block + 1); ++i) count += test(on_host(i)) ? 1U : 0U;
    return count;
  }

  template <class Number>
  void add(const Part& part, std::size_t block, Number total_ns) {
    const bool is_of_scopes = part.group == Group::kScope || part.group == Group::kAside;
    const KnownSteps& known = is_of_scopes ? whole_ : part.group == Group::kThread ? clocked_ : all_;
    if (known.in_block[block] == 0) return;
    Measured& measured = measures_.parts[part];
    measured.series.resize(known.blocks);
    measured.series[known.place[block]] += ratio(total_ns, known.in_block[block]);
    measured.value += ratio(total_ns, known.steps);
  }

  void add_steps(std::size_t block) {
    Series training;
    ByActivity<Nanos> spent;
    Nanos asides_between = 0;
    Nanos between = 0;
    for (std::size_t i = first_of(block); i < first_of(block + 1); ++i) {
      // The first step has no gap before it, so the gap after it is used.
      const std::size_t next = std::min(std::max<std::size_t>(i, 1), steps_.size() - 1);
      const Nanos gap = next == 0 ? 0 : steps_[next].begin_ns - steps_[next - 1].end_ns;
      between += gap;
      asides_between += std::min(gap, on_host(next).aside_before_ns);
      for (std::size_t k = 0; k < kActivityCount; ++k) spent.values[k] += steps_[i].spent.values[k];
      training.push_back(to_double(steps_[i].training_ns()));
      measures_.wall.series.push_back(to_double(gap + steps_[i].duration_ns()));
    }
    Nanos training_ns = 0;
    for (std::size_t k = 0; k < kActivityCount; ++k) {
      if (k == index_of(Activity::kAside)) continue;
      add({Group::kClass, kActivityNames[k].text}, block, spent.values[k]);
      training_ns += spent.values[k];
    }
    add({Group::kWall, kTrainingPart}, block, training_ns);
    add({Group::kWall, kAsidesPart}, block, spent[Activity::kAside] + asides_between);
    add({Group::kWall, kBetweenPart}, block, between - asides_between);
    const double at_median_ns = median_of(training) * to_double(training.size());
    add({Group::kTraining, kMedianPart}, block, at_median_ns);
    add({Group::kTraining, kTailPart}, block, to_double(training_ns) - at_median_ns);
  }

  void add_thread_times(std::size_t block) {
    for (std::size_t i = first_of(block); i < first_of(block + 1); ++i) {
      const Step& step = on_host(i);
      if (step.clocks == ThreadClocks::kNone) continue;
      const OffCpu<Nanos>& off = step.off_cpu;
      add({Group::kThread, kRunningPart}, block, step.end_ns - step.begin_ns - off.blocked - off.runnable);
      add({Group::kThread, kBlockedPart}, block, off.blocked);
      add({Group::kThread, kRunnablePart}, block, off.runnable);
    }
  }

  void add_tables(std::size_t block) {
    const std::size_t first = first_of(block);
    const std::size_t last = first_of(block + 1) - 1;
    const Interval in_block{on_host(first).begin_ns, on_host(last).end_ns};
    for (const TimeRow& row : scope_table(scopes_during(trace_, in_block), in_block)) {
      const bool is_aside = row.kind == Kind::kAside;
      if (is_aside && !row.in_aside && !row.on_other_thread) continue;  // add_asides() adds its total time.
      const bool is_within_aside = is_aside && !row.on_other_thread;
      const Part part{is_aside ? Group::kAside : Group::kScope, row.name, row.on_other_thread, is_within_aside};
      add(part, block, row.self_ns);
    }
    for (const TimeRow& row : kernel_table(trace_, {steps_[first].begin_ns, steps_[last].end_ns})) {
      add({Group::kKernel, row.name}, block, row.total_ns);
    }
  }

  // Adds the total time of each outermost aside on the training threads, both inside steps and between them.
  void add_asides() {
    std::set<std::uint32_t> threads;
    for (const Step& step : trace_.steps) threads.insert(step.thread);
    for (const std::uint32_t thread : threads) {
      Nanos covered_until = -kForever;
      for (const Event& event : trace_.threads[thread].events) {
        const ScopeSite& site = trace_.sites[event.site];
        if (site.kind != Kind::kAside || event.begin_ns < covered_until) continue;
        covered_until = event.end_ns;
        const auto step = first_ending_after(trace_.steps, event.begin_ns);
        if (step == trace_.steps.end() || step->lacks_scopes) continue;
        for (std::size_t block = 0; block < blocks_; ++block) {
          const std::size_t first = first_of(block);
          const Interval with_gaps{first > 0 ? on_host(first - 1).end_ns : on_host(0).begin_ns,
                                   on_host(first_of(block + 1) - 1).end_ns};
          const Nanos time = with_gaps.overlap(event.begin_ns, event.end_ns);
          if (time > 0) add({Group::kAside, site.name}, block, time);
        }
      }
    }
  }

  const Trace& trace_;
  const std::vector<StepFigures>& steps_;
  JobMeasures& measures_;
  std::size_t start_;
  std::size_t blocks_;
  KnownSteps all_;
  KnownSteps whole_;    // The steps that lost no scope.
  KnownSteps clocked_;  // The steps in which the thread's CPU time was measured.
};

}  // namespace

void add_series(const Capture& capture, JobMeasures& measures) { SeriesBuilder(capture, measures).build(); }

}  // namespace stepprof::detail::command
