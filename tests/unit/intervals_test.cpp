#include <gtest/gtest.h>

#include <stepprof/detail/analysis/model/intervals.hpp>
#include <vector>

namespace stepprof::detail {
namespace {

std::vector<Nanos> edges_of(const Intervals& intervals) {
  std::vector<Nanos> edges;
  for (const Interval interval : intervals) edges.insert(edges.end(), {interval.begin_ns, interval.end_ns});
  return edges;
}

TEST(IntervalSets, AUnionIsSortedAndHasNoEmptyOrTouchingParts) {
  EXPECT_EQ(edges_of(united({{8, 9}, {6, 6}, {2, 4}, {0, 2}, {1, 3}, {12, 11}})), (std::vector<Nanos>{0, 4, 8, 9}));
}

TEST(IntervalSets, SpansThatOnlyTouchCanBeKeptApart) {
  Intervals spans = {{2, 4}, {0, 2}, {3, 5}, {7, 7}, {7, 8}};
  join_overlapping(spans, Touching::kKeepApart);
  EXPECT_EQ(edges_of(spans), (std::vector<Nanos>{0, 2, 2, 5, 7, 8}));
}

TEST(IntervalSets, OnlyThePartsInsideAWindowCount) {
  const Intervals spans = {{0, 4}, {6, 8}, {10, 20}};
  EXPECT_EQ(time_within(spans, {3, 12}), 5);
  EXPECT_EQ(time_within(spans, {4, 6}), 0);
  EXPECT_EQ(time_within(spans, Interval(), [](Interval span) { return span.begin_ns > 0; }), 12);
}

TEST(IntervalSets, AHoleMaySplitOrTrimOrRemoveASpan) {
  EXPECT_EQ(edges_of(without({{0, 10}, {12, 14}}, {{2, 3}, {9, 15}})), (std::vector<Nanos>{0, 2, 3, 9}));
}

}  // namespace
}  // namespace stepprof::detail
