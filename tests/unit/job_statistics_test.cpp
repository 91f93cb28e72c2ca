#include <gtest/gtest.h>

#include <random>
#include <stepprof/detail/analysis/summarize.hpp>
#include <stepprof/detail/sources/steps/job_statistics.hpp>
#include <type_traits>

namespace stepprof::detail {
namespace {

static_assert(std::is_trivially_destructible_v<JobStatistics>, "it owns no heap memory, so it cannot grow");

TEST(DurationHistogram, QuantilesAreWithinTheStatedErrorFromNanosecondsToHours) {
  std::mt19937_64 random(5);
  for (const double typical : {100.0, 1e4, 1e7, 1e13}) {
    std::lognormal_distribution<double> spread(0, 1);
    DurationHistogram histogram;
    std::vector<Nanos> exact;
    for (int step = 0; step < 5001; ++step) {
      exact.push_back(static_cast<Nanos>(typical * spread(random)));
      histogram.add(static_cast<Ticks>(exact.back()));
    }
    for (const double share : {0.0, 0.5, 0.99, 1.0}) {
      const auto expected = static_cast<double>(quantile(exact, share));
      EXPECT_NEAR(histogram.quantile(share), expected, 0.004 * expected) << typical << ' ' << share;
    }
  }
}

TEST(DurationHistogram, EqualStepsGiveTheirExactTime) {
  for (const Ticks duration : {Ticks{0}, Ticks{255}, Ticks{256}, Ticks{12345678}, ~Ticks{0}}) {
    DurationHistogram histogram;
    histogram.add(duration);
    EXPECT_EQ(histogram.quantile(0.5), static_cast<double>(duration));
  }
}

template <class Duration>
std::optional<double> drift_over(Ticks steps, Duration duration_of) {
  Trend trend;
  for (Ticks step = 0; step < steps; ++step) trend.add(duration_of(step));
  return trend.drift();
}

TEST(Trend, ComparesTheLastQuarterWithTheFirst) {
  for (const Ticks steps : {16U, 64U, 1000U, 100000U}) {
    EXPECT_EQ(drift_over(steps, [&](Ticks step) { return step < steps / 2 ? 100U : 150U; }), 0.5);
    EXPECT_EQ(drift_over(steps, [&](Ticks step) { return step < steps / 2 ? 100U : 75U; }), -0.25);
  }
}

TEST(Trend, OneStallIsNoDrift) {
  EXPECT_EQ(drift_over(1000, [](Ticks step) { return step == 900 ? 1000000U : 100U; }), 0.0);
}

TEST(Trend, AStepThatComesRoundNowAndThenIsNoDriftAndHidesNone) {
  for (const Ticks period : {7U, 24U, 32U, 50U, 100U}) {
    const auto usual = [period](Ticks step) { return step % period == period - 1 ? 4000U : 100U; };
    EXPECT_NEAR(*drift_over(1000, usual), 0, 0.01) << period;
    EXPECT_NEAR(*drift_over(1000, [&](Ticks step) { return usual(step) * (step < 500 ? 5 : 6); }), 0.2, 0.01) << period;
  }
}

TEST(Trend, SaysNothingOfAShortJob) {
  EXPECT_EQ(drift_over(15, [](Ticks step) { return 100 + step; }), std::nullopt);
}

StepRecord job_step(std::int64_t index, Ticks begin, Ticks end, Ticks input = 0, Ticks aside = 0) {
  StepRecord step{};
  step.index = index;
  step.label = 500 + index;
  step.begin = begin;
  step.end = end;
  step.input = input;
  step.aside = aside;
  return step;
}

Summary summary_of(const JobStatistics& job, double ns_per_tick) {
  return summarize(job.totals(), ns_per_tick, job.quantile(0.5), job.quantile(0.99), {});
}

TEST(JobStatistics, SetsTheFirstStepAndAsidesApart) {
  JobStatistics statistics;
  for (const StepRecord& step :
       {job_step(0, 0, 900), job_step(1, 900, 910, 4), job_step(2, 910, 1020, 4, 100), job_step(3, 1025, 1055, 4)}) {
    statistics.add(step, nullptr, 0);
  }
  const Summary summary = summary_of(statistics, 2);
  EXPECT_EQ(summary.steps, 4);
  EXPECT_EQ(summary.first_step_ns, 1800);
  EXPECT_EQ(summary.median_ns, 20);
  EXPECT_EQ(summary.slowest_ns, 60);
  EXPECT_EQ(summary.slowest_label, 503);
  EXPECT_DOUBLE_EQ(summary.mean_ns, 100);
  EXPECT_DOUBLE_EQ(summary.spent_ns[Activity::kInput], 8);
  EXPECT_EQ(summary.unmarked_between_ns, 10);
  EXPECT_EQ(summary.wall_ns, 2110);
}

TEST(JobStatistics, AnOnlyStepIsMeasured) {
  JobStatistics statistics;
  statistics.add(job_step(0, 100, 300), nullptr, 0);
  const Summary summary = summary_of(statistics, 1);
  EXPECT_EQ(summary.median_ns, 200);
  EXPECT_EQ(summary.first_step_ns, std::nullopt);
  EXPECT_FALSE(summary.input_is_measured);
}

}  // namespace
}  // namespace stepprof::detail
