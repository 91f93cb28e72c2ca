#include <gtest/gtest.h>

#include <stepprof/detail/analysis/steps/ranks.hpp>

namespace stepprof::detail {
namespace {

// Of ranks in lockstep, whose step takes 100; -1 for none.
int straggler_given_waits(const std::vector<Nanos>& waits) {
  std::vector<RankFigures> ranks;
  ranks.reserve(waits.size());
  for (const Nanos wait : waits) ranks.push_back({static_cast<int>(ranks.size()), 100, wait, 0});
  const auto straggler = find_straggler(ranks);
  return straggler ? straggler->slowest.rank : -1;
}

TEST(Ranks, TheOneThatWaitsLeastIsWaitedFor) {
  EXPECT_EQ(straggler_given_waits({40, 42, 2, 38}), 2);
  EXPECT_EQ(straggler_given_waits({1, 30}), 0);
}

TEST(Ranks, ADifferenceMustPassATenthOfTheStep) {
  EXPECT_EQ(straggler_given_waits({12, 12, 2}), -1);
  EXPECT_EQ(straggler_given_waits({13, 13, 2}), 2);
}

TEST(Ranks, NoneIsBlamedForASlowNetworkOrForOneIdleRank) {
  EXPECT_EQ(straggler_given_waits({60, 61, 59, 60}), -1);
  EXPECT_EQ(straggler_given_waits({2, 3, 90, 2}), -1);
  EXPECT_EQ(straggler_given_waits({5}), -1);
  EXPECT_EQ(straggler_given_waits({}), -1);
}

TEST(Ranks, OneWhoseWaitingIsNotMeasuredIsNotBlamed) {
  const RankFigures root{0, 100, 0, 0, false};
  const auto straggler = find_straggler({root, {1, 100, 70, 0}, {2, 100, 10, 0}, {3, 100, 70, 0}});
  ASSERT_TRUE(straggler);
  EXPECT_EQ(straggler->slowest.rank, 2);
  EXPECT_NE(straggler_text(*straggler).find("leaves out 1 rank with no wait scope"), std::string::npos);
  EXPECT_FALSE(find_straggler({root, {1, 50, 0, 0, false}}));
  EXPECT_FALSE(rank_figures(0, Summary{}).wait_is_measured);
}

TEST(Ranks, CollectivesAreWaitingAndAsidesAreNotWork) {
  Summary summary;
  summary.mean_ns = 150;
  summary.spent_ns[Activity::kAside] = 50;
  summary.spent_ns[Activity::kWait] = 10;
  summary.spent_ns[Activity::kCollective] = 20;
  EXPECT_EQ(rank_figures(0, summary).working_ns(), 70);
}

}  // namespace
}  // namespace stepprof::detail
