#include <gtest/gtest.h>

#include <random>
#include <stepprof/detail/analysis/model/nesting.hpp>
#include <vector>

namespace stepprof::detail {

// Each event's site is its place in the order in which the scopes began.
class Nesting : public testing::Test {
 protected:
  using Sites = std::vector<std::uint32_t>;

  // By site.
  static std::vector<Nanos> self_times(const std::vector<Event>& events) {
    std::vector<Nanos> self(events.size());
    const auto length = [](Nanos from, Nanos to) { return to - from; };
    add_self_times(events, length, [&self](const Event& event) {
      return Entered{event.end_ns - event.begin_ns, &self[event.site]};
    });
    return self;
  }

  static Sites sites_of(const std::vector<Event>& events) {
    Sites sites;
    sites.reserve(events.size());
    for (const Event& event : events) sites.push_back(event.site);
    return sites;
  }

  // As a thread records them: in the order in which they end.
  static std::vector<Event> random_scopes(unsigned seed, Sites& parents) {
    std::mt19937 random(seed);
    std::vector<Event> open;
    std::vector<Event> ended;
    for (Nanos now = 0; now < 200 || !open.empty(); now += 2) {
      if (now < 200 && (open.empty() || random() % 2 == 0)) {
        const auto site = static_cast<std::uint32_t>(parents.size());
        parents.push_back(open.empty() ? kNoIndex : open.back().site);
        open.emplace_back(now, 0, site);
      } else {
        ended.emplace_back(open.back().begin_ns, now, open.back().site);
        open.pop_back();
      }
    }
    return ended;
  }
};

TEST_F(Nesting, AParentThatSharesAnEdgeStillComesFirst) {
  std::vector<Event> events = {{0, 5, 2}, {0, 5, 1}, {5, 9, 3}, {0, 9, 0}, {9, 12, 4}};
  put_parents_first(events);
  EXPECT_EQ(sites_of(events), (Sites{0, 1, 2, 3, 4}));
  EXPECT_EQ(parents_of(events), (Sites{kNoIndex, 0, 1, 0, kNoIndex}));
}

TEST_F(Nesting, EventsThatOverlapAreSortedAndCountedOnce) {
  std::vector<Event> events = {{20, 30, 2}, {0, 10, 0}, {5, 15, 1}};
  put_parents_first(events);
  EXPECT_EQ(sites_of(events), (Sites{0, 1, 2}));
  EXPECT_EQ(self_times(events), (std::vector<Nanos>{5, 10, 10}));
}

TEST_F(Nesting, NoEventsHaveNoInnermost) {
  std::vector<Event> events;
  put_parents_first(events);
  EXPECT_EQ(innermost_at(events, parents_of(events), 0), kNoIndex);
}

TEST_F(Nesting, RandomScopesAgreeWithASearchAtEveryMoment) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    Sites parents;
    std::vector<Event> events = random_scopes(seed, parents);
    put_parents_first(events);
    ASSERT_EQ(parents_of(events), parents) << seed;

    Sites searched(400, kNoIndex);
    for (const Event& event : events) {
      std::fill(searched.begin() + event.begin_ns, searched.begin() + event.end_ns, event.site);
    }
    const std::vector<Nanos> self = self_times(events);
    for (std::uint32_t site = 0; site < events.size(); ++site) {
      ASSERT_EQ(self[site], std::count(searched.begin(), searched.end(), site)) << seed;
    }
    for (std::uint32_t time = 0; time < 400; ++time) ASSERT_EQ(innermost_at(events, parents, time), searched[time]);
  }
}

TEST_F(Nesting, OfSpansThatOverlapAtRandomTheLatestToBeginOwnsEachMoment) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    std::vector<Event> events(12);
    for (Event& event : events) {
      event.begin_ns = static_cast<Nanos>(random() % 30);
      event.end_ns = event.begin_ns + static_cast<Nanos>(random() % 20);
    }
    put_parents_first(events);
    ASSERT_TRUE(std::is_sorted(events.begin(), events.end(), comes_before)) << seed;

    Sites owners(50, kNoIndex);
    for (std::uint32_t site = 0; site < events.size(); ++site) {
      events[site].site = site;
      std::fill(owners.begin() + events[site].begin_ns, owners.begin() + events[site].end_ns, site);
    }
    const std::vector<Nanos> self = self_times(events);
    for (std::uint32_t site = 0; site < events.size(); ++site)
      ASSERT_EQ(self[site], std::count(owners.begin(), owners.end(), site)) << seed;
    const Sites parents = parents_of(events);
    for (std::uint32_t time = 0; time < 50; ++time)
      ASSERT_EQ(innermost_at(events, parents, time), owners[time]) << seed;
  }
}

}  // namespace stepprof::detail
