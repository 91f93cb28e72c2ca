#include <gtest/gtest.h>

#include <set>
#include <stepprof/detail/sources/steps/slow_steps.hpp>

namespace stepprof::detail {
namespace {

TEST(RunningMedian, SettlesAfterFiveSteps) {
  RunningMedian median;
  for (const Ticks duration : {900U, 10U, 30U, 20U, 40U}) {
    EXPECT_FALSE(median.is_settled());
    median.add(duration);
  }
  EXPECT_TRUE(median.is_settled());
  EXPECT_EQ(median.value(), 30U);
}

TEST(RunningMedian, IgnoresFrequentSpikesButFollowsANewPace) {
  RunningMedian median;
  for (int step = 0; step < 1000; ++step) median.add(step % 3 == 0 ? 5000 : 10);
  EXPECT_EQ(median.value(), 10U);
  for (int step = 0; step < 70; ++step) median.add(40);
  EXPECT_EQ(median.value(), 40U);
}

TEST(SlowestSteps, KeepsTenAndThenReplacesTheMildest) {
  SlowestSteps slowest;
  const std::size_t place_of_mildest = slowest.admit(50).value();
  std::set<std::size_t> places{place_of_mildest};
  for (Ticks duration = 100; duration > 91; --duration) places.insert(slowest.admit(duration).value());
  EXPECT_EQ(places.size(), 10U);
  EXPECT_EQ(slowest.admit(50), std::nullopt);
  EXPECT_EQ(slowest.admit(51), place_of_mildest);
  EXPECT_EQ(slowest.admit(500), place_of_mildest);
  EXPECT_EQ(slowest.admit(92), std::nullopt);
}

TEST(SlowestSteps, ASharedPlaceIsWorthItsSlowestStep) {
  SlowestSteps slowest;
  const std::size_t place = slowest.admit(50).value();
  for (int other = 0; other < 9; ++other) slowest.admit(100);
  EXPECT_FALSE(slowest.share(place, 40));
  EXPECT_TRUE(slowest.share(place, 200));
  EXPECT_NE(slowest.admit(150).value(), place);
}

}  // namespace
}  // namespace stepprof::detail
