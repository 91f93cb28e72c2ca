#include <gtest/gtest.h>

#include <stepprof/detail/recorder/collect/pause.hpp>

namespace stepprof::detail {

class Pause : public testing::Test {
 protected:
  // Where a steady flow of plain scopes leaves it.
  static Nanos settled(Nanos pause_ns, std::int64_t scopes_in_second) {
    for (int round = 0; round < 20; ++round) pause_ns = next_pause(pause_ns, 3 * scopes_in_second * pause_ns / kSecond);
    return pause_ns;
  }
};

TEST_F(Pause, AQuietJobGetsTheFewestRounds) { EXPECT_EQ(settled(kShortestPause, 1000), 40 * kMillisecond); }

TEST_F(Pause, ABusyJobGetsAHundredASecond) {
  EXPECT_EQ(settled(kShortestPause, 2000000), 10 * kMillisecond);
  EXPECT_EQ(settled(40 * kMillisecond, 2000000), 10 * kMillisecond);
}

TEST_F(Pause, AFloodIsMetInOneRound) {
  EXPECT_LT(next_pause(40 * kMillisecond, 6000000), 2 * kMillisecond);
  EXPECT_EQ(settled(40 * kMillisecond, 1000000000), kShortestPause);
}

}  // namespace stepprof::detail
