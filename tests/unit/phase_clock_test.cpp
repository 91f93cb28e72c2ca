#include <gtest/gtest.h>

#include <stepprof/detail/front/phase_clock.hpp>

namespace stepprof::detail {

class PhaseClockTicks : public testing::Test {
 protected:
  static constexpr Ticks kGap = 200;

  void span(Kind kind, Ticks from, Ticks to) {
    phases.enter(kind, from, kGap);
    phases.leave(kind, to, kGap);
  }

  Ticks start_of_step_at(Ticks block, Ticks earliest = 0) { return phases.begin_step(block, earliest, kGap).at; }

  PhaseClock phases;
};

TEST_F(PhaseClockTicks, AsideBeatsInputAndInputBeatsWait) {
  phases.enter(Kind::kWait, 1, kGap);
  phases.enter(Kind::kInput, 11, kGap);
  phases.enter(Kind::kAside, 111, kGap);
  span(Kind::kInput, 200, 300);
  span(Kind::kWait, 400, 500);
  phases.leave(Kind::kAside, 1111, kGap);
  phases.leave(Kind::kInput, 1211, kGap);
  phases.leave(Kind::kWait, 1221, kGap);
  const PhaseReading total = phases.cut(1222);
  EXPECT_EQ(total.spent[index_of(Kind::kWait)], 20U);
  EXPECT_EQ(total.spent[index_of(Kind::kInput)], 200U);
  EXPECT_EQ(total.spent[index_of(Kind::kAside)], 1000U);
}

TEST_F(PhaseClockTicks, AnEndWithNoBeginningChangesNothing) {
  phases.leave(Kind::kInput, 10, kGap);
  EXPECT_EQ(phases.phase(), Kind::kCompute);
  span(Kind::kInput, 20, 30);
  EXPECT_EQ(phases.cut(50).spent[index_of(Kind::kInput)], 10U);
}

TEST_F(PhaseClockTicks, InputJoinsTheStepAcrossLessThanTheGap) {
  span(Kind::kInput, 1000, 1100);
  EXPECT_EQ(start_of_step_at(1100 + kGap - 1), 1000U);
  span(Kind::kInput, 2000, 2100);
  EXPECT_EQ(start_of_step_at(2100 + kGap), 2100 + kGap);
}

TEST_F(PhaseClockTicks, LongInputJoinsAcrossLessThanATenthOfItsLength) {
  span(Kind::kInput, 10000, 20000);
  EXPECT_EQ(start_of_step_at(20999), 10000U);
  span(Kind::kInput, 30000, 40000);
  EXPECT_EQ(start_of_step_at(41000), 41000U);
}

TEST_F(PhaseClockTicks, ARunOfInputJoinsBackToItsFirstLongPause) {
  span(Kind::kInput, 100, 200);
  span(Kind::kInput, 1000, 1100);
  span(Kind::kInput, 1200, 1300);
  const PhaseReading start = phases.begin_step(1400, 0, kGap);
  EXPECT_EQ(start.at, 1000U);
  EXPECT_EQ(phases.cut(1500).spent[index_of(Kind::kInput)] - start.spent[index_of(Kind::kInput)], 200U);
}

TEST_F(PhaseClockTicks, InputNeverJoinsFromThePreviousStepOrSession) {
  span(Kind::kInput, 100, 200);
  phases.cut(210);
  EXPECT_EQ(start_of_step_at(220), 220U);
  span(Kind::kInput, 1000, 1100);
  EXPECT_EQ(start_of_step_at(1110, 1050), 1110U);
}

TEST_F(PhaseClockTicks, OnlyInputJoins) {
  span(Kind::kWait, 100, 200);
  span(Kind::kAside, 200, 300);
  EXPECT_EQ(start_of_step_at(310), 310U);
}

}  // namespace stepprof::detail
