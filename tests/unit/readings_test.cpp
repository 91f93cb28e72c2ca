// When the system is read, and what is made of readings that come ever more seldom.
#include <gtest/gtest.h>

#include <stepprof/detail/analysis/memory/memory_growth.hpp>
#include <stepprof/detail/recorder/clock/reading_pace.hpp>
#include <vector>

namespace stepprof::detail {

class Readings : public testing::Test {
 protected:
  static constexpr Nanos kRound = 10 * kMillisecond;

  // The rounds in which a reading is due, of the next `count`.
  std::vector<std::int64_t> due_rounds(std::int64_t count) {
    std::vector<std::int64_t> due;
    for (const std::int64_t end = round_ + count; round_ < end; ++round_) {
      if (pace.take_turn(static_cast<Ticks>(round_ * kRound))) due.push_back(round_);
    }
    return due;
  }

  // Of a job with a step in each round.
  template <class Level>
  std::int64_t growth_of(std::int64_t steps, Level level) {
    LevelHistory history;
    pace.restart();
    const std::int64_t first = round_;
    for (const std::int64_t round : due_rounds(steps)) history.add(round - first, level(round - first));
    history.add(steps, level(steps));
    return history.steady_growth(kLeastResidentRise);
  }

  TickRate rate;
  ReadingPace pace{rate};

 private:
  std::int64_t round_ = 0;
};

TEST_F(Readings, ComeInEveryRoundAtFirstAndTwiceASecondLater) {
  EXPECT_EQ(due_rounds(30).size(), 30U);
  due_rounds(2000);
  EXPECT_EQ(due_rounds(1000).size(), 20U);
  pace.restart();
  EXPECT_EQ(due_rounds(30).size(), 30U);
}

TEST_F(Readings, ShowALeakAtItsTrueRateThoughTheLastFindsItFreed) {
  for (const std::int64_t steps : {40, 100, 300, 1000, 10000})
    EXPECT_EQ(growth_of(steps, [steps](std::int64_t step) { return step < steps ? 1000000 * step : 0; }), 1000000);
}

TEST_F(Readings, LeaveAQuarterOfTheStepsForWarmingUpHoweverManyFallIntoIt) {
  const auto warming = [](std::int64_t step) { return 50000000 * std::min<std::int64_t>(step, 240); };
  EXPECT_EQ(growth_of(1000, warming), 0);
  EXPECT_EQ(growth_of(1000, [&](std::int64_t step) { return warming(step) + 20000 * step; }), 20000);
}

}  // namespace stepprof::detail
