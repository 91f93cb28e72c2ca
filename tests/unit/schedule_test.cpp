#include <gmock/gmock.h>

#include <stepprof/detail/sources/steps/schedule.hpp>

namespace stepprof::detail {
namespace {

using StepRanges = std::vector<std::pair<std::int64_t, std::int64_t>>;

Schedule schedule_for(std::string_view steps, std::int64_t max_steps = kMaxCaptureSteps) {
  std::string problem;
  return {parse_plan(steps, problem).value(), max_steps};
}

// Plays the steps [from, to), and returns the captures of one window that closed.
StepRanges captures_closed(Schedule& schedule, std::size_t window, std::int64_t from, std::int64_t to,
                           Nanos step_ns = kMillisecond) {
  StepRanges captures;
  std::int64_t held = 0;
  for (std::int64_t seen = from + 1; seen <= to; ++seen) {
    held += (schedule.open() & bit_of(window)) != 0 ? 1 : 0;
    if ((schedule.advance(seen, seen * step_ns) & bit_of(window)) == 0) continue;
    captures.emplace_back(seen - held, seen);
    held = 0;
  }
  return captures;
}

StepRanges captures_under(std::string_view steps, std::int64_t job_steps, Nanos step_ns = kMillisecond) {
  Schedule schedule = schedule_for(steps);
  return captures_closed(schedule, 0, 0, job_steps, step_ns);
}

TEST(Schedule, AWindowIsHalfOpen) {
  EXPECT_EQ(captures_under("10:60", 200), (StepRanges{{10, 60}}));
  EXPECT_EQ(captures_under("0:1", 200), (StepRanges{{0, 1}}));
}

TEST(Schedule, APeriodRepeatsAWindow) {
  EXPECT_EQ(captures_under("10:15/100", 300), (StepRanges{{10, 15}, {110, 115}, {210, 215}}));
  EXPECT_EQ(captures_under("1:3/2", 7), (StepRanges{{1, 3}, {3, 5}, {5, 7}}));
}

TEST(Schedule, AutoNeedsBothItsStepsAndItsTimeUpToALimit) {
  EXPECT_EQ(captures_under("auto", 6000, kSecond), (StepRanges{{0, 100}, {1000, 1100}}));
  EXPECT_EQ(captures_under("auto", 6000, 10 * kMillisecond), (StepRanges{{0, 1000}}));
  EXPECT_EQ(captures_under("auto", 6000, kMicrosecond), (StepRanges{{0, 5000}}));
}

TEST(Schedule, TheDefaultCapturesAgainAtPowersOfTenOnceTheJobIsOldEnough) {
  EXPECT_EQ(captures_under("auto", 200000, 10 * kMillisecond),
            (StepRanges{{0, 1000}, {10000, 11000}, {100000, 101000}}));
  EXPECT_EQ(captures_under("auto", 200000, kMillisecond), (StepRanges{{0, 5000}, {100000, 105000}}));
  EXPECT_EQ(captures_under("auto,last:3", 2000, kSecond), (StepRanges{{0, 100}}));
}

TEST(Schedule, ACaptureEndsAtTheStepLimitAndItsPeriodGoesOn) {
  Schedule all = schedule_for("all", 30);
  EXPECT_EQ(captures_closed(all, 0, 0, 200), (StepRanges{{0, 30}}));
  Schedule periodic = schedule_for("0:50/100", 30);
  EXPECT_EQ(captures_closed(periodic, 0, 0, 200), (StepRanges{{0, 30}, {100, 130}}));
}

TEST(Schedule, OverlappingWindowsAreIndependent) {
  Schedule schedule = schedule_for("0:10,5:20,last:3");
  EXPECT_EQ(schedule.open(), bit_of(0) | kRecentSteps);
  EXPECT_EQ(captures_closed(schedule, 1, 0, 50), (StepRanges{{5, 20}}));
  EXPECT_EQ(schedule.open(), kRecentSteps);
}

TEST(Schedule, ManualOpensOnlyForTriggersAndALateOneKeepsItsEnd) {
  Schedule schedule = schedule_for("manual");
  EXPECT_EQ(schedule.open(), 0U);
  schedule.trigger(20, 25);
  EXPECT_EQ(captures_closed(schedule, kTriggerWindow, 0, 50), (StepRanges{{20, 25}}));
  schedule.trigger(45, 60);
  EXPECT_EQ(captures_closed(schedule, kTriggerWindow, 50, 100), (StepRanges{{51, 60}}));
  schedule.trigger(70, 80);
  EXPECT_EQ(captures_closed(schedule, kTriggerWindow, 100, 150), StepRanges{});
}

TEST(Schedule, CancellingLetsAnOpenWindowFinish) {
  Schedule schedule = schedule_for("0:10/20,15:30");
  schedule.cancel_future_windows();
  EXPECT_EQ(captures_closed(schedule, 0, 0, 16), (StepRanges{{0, 10}}));
  EXPECT_EQ(schedule.open(), 0U);
  EXPECT_EQ(captures_closed(schedule, 0, 16, 100), StepRanges{});
}

TEST(Schedule, KnowsTheWindowsThatHeldNoStep) {
  Schedule schedule = schedule_for("auto,2:4/100,9:20,10:20");
  captures_closed(schedule, 0, 0, 10);
  EXPECT_THAT(schedule.never_reached(10), testing::ElementsAre(testing::Field(&Window::first, 10)));
}

}  // namespace
}  // namespace stepprof::detail
