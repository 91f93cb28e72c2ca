#include <gtest/gtest.h>

#include <stepprof/detail/xplane/scope_events.hpp>
#include <vector>

namespace stepprof::detail::xplane {
namespace {

std::vector<int> picos_early(const Vector<Event>& events) {
  std::vector<int> early;
  SharedEnds ends;
  for (const Event& event : events) early.push_back(ends.early_ps(event));
  return early;
}

TEST(SharedEnds, EachLevelEndsBeforeTheOneAroundIt) {
  EXPECT_EQ(picos_early({{0, 9, 0}, {0, 4, 1}, {2, 4, 2}, {4, 9, 1}, {4, 9, 2}, {5, 6, 3}, {7, 9, 3}}),
            (std::vector{0, 0, 1, 1, 2, 0, 3}));
}

TEST(SharedEnds, LeavesNeighboursAndScopesOfNoLengthAlone) {
  EXPECT_EQ(picos_early({{0, 4, 0}, {0, 0, 1}, {4, 8, 0}, {8, 8, 1}, {8, 8, 1}}), std::vector<int>(5));
  EXPECT_TRUE(picos_early({}).empty());
}

TEST(SharedEnds, StaysWithinWhatRoundingUndoes) { EXPECT_EQ(picos_early(Vector<Event>(2000, {0, 1, 0})).back(), 499); }

}  // namespace
}  // namespace stepprof::detail::xplane
