#include <gtest/gtest.h>

#include <random>
#include <stepprof/detail/analysis/model/nesting.hpp>
#include <stepprof/detail/analysis/steps/host_timeline.hpp>
#include <string>

namespace stepprof::detail {

// A time line is drawn as a letter for each nanosecond: input, compute, wait or aside.
class HostTimeline : public testing::Test {
 protected:
  HostTimeline() {
    trace_.threads.resize(2);
    trace_.sites.resize(kKindCount);
    for (const Kind kind : {Kind::kInput, Kind::kWait, Kind::kAside}) trace_.sites[index_of(kind)].kind = kind;
  }

  void scope(Kind kind, Nanos begin, Nanos end, std::uint32_t thread = 0) {
    trace_.threads[thread].events.emplace_back(begin, end, static_cast<std::uint32_t>(index_of(kind)));
  }

  // With the totals of `drawing`.
  void step(Nanos begin, const std::string& drawing, std::uint32_t thread = 0) {
    Step& added = trace_.steps.emplace_back();
    added.begin_ns = added.block_begin_ns = begin;
    added.end_ns = begin + static_cast<Nanos>(drawing.size());
    added.input_ns = std::count(drawing.begin(), drawing.end(), 'i');
    added.wait_ns = std::count(drawing.begin(), drawing.end(), 'w');
    added.aside_ns = std::count(drawing.begin(), drawing.end(), 'a');
    added.thread = thread;
  }

  // Each step is followed by '|'.
  std::string drawn() {
    for (Thread& thread : trace_.threads) put_parents_first(thread.events);
    const Timeline timeline = host_timeline(trace_);
    std::string drawing;
    for (const StepFigures& figures : timeline.steps) {
      Nanos now = trace_.steps[figures.step].begin_ns;
      ByActivity<Nanos> spent;
      for (std::size_t i = figures.first_tile; i < figures.end_tile; ++i) {
        const Tile& tile = timeline.tiles[i];
        EXPECT_EQ(tile.begin_ns, now);
        now = tile.end_ns;
        spent[tile.activity] += tile.end_ns - tile.begin_ns;
        drawing.append(static_cast<std::size_t>(tile.end_ns - tile.begin_ns), "icwa"[index_of(tile.activity)]);
      }
      EXPECT_EQ(spent.values, figures.spent.values);
      drawing += '|';
    }
    return drawing;
  }

  Trace trace_;
};

TEST_F(HostTimeline, AsideWinsOverInputAndInputOverWait) {
  scope(Kind::kWait, 1, 8);
  scope(Kind::kInput, 2, 7);
  scope(Kind::kAside, 3, 6);
  scope(Kind::kInput, 4, 5);
  scope(Kind::kCompute, 6, 7);
  step(0, "cwiaaaiwc");
  EXPECT_EQ(drawn(), "cwiaaaiwc|");
}

TEST_F(HostTimeline, AScopeCountsOnlyWhereItLiesInAStep) {
  scope(Kind::kInput, 0, 3);
  scope(Kind::kWait, 5, 12);
  step(2, "iccww");
  step(7, "");
  step(10, "wwc");
  EXPECT_EQ(drawn(), "iccww||wwc|");
}

TEST_F(HostTimeline, OnlyAStepsOwnThreadCounts) {
  scope(Kind::kInput, 0, 6, 1);
  step(0, "cccc");
  step(4, "iicc", 1);
  EXPECT_EQ(drawn(), "cccc|iicc|");
}

TEST_F(HostTimeline, TheStepsOwnTotalsWinWhenScopesWereDropped) {
  step(0, "aaaaaawwwwwwcccciiiiii");
  EXPECT_EQ(drawn(), "iiiiiiccccwwwwwwaaaaaa|");
}

TEST_F(HostTimeline, ManyDroppedShortScopesAreNotTakenForRounding) {
  std::string drawing;
  for (Nanos begin = 0; begin < 1000; begin += 10) {
    if (begin < 500) scope(Kind::kInput, begin, begin + 5);
    drawing += "iiiiiccccc";
  }
  step(0, drawing);
  EXPECT_EQ(host_timeline(trace_).steps[0].spent[Activity::kInput], 500);
}

TEST_F(HostTimeline, AFloodOfInputKeepsItsTotalInFewTiles) {
  constexpr Nanos kScopes = 100000;
  for (Nanos i = 0; i < kScopes; ++i) scope(Kind::kInput, 100 * i, 100 * i + 40);
  step(0, "");
  trace_.steps[0].end_ns = 100 * kScopes;
  trace_.steps[0].input_ns = 40 * kScopes;
  const Timeline timeline = host_timeline(trace_);
  EXPECT_EQ(timeline.steps[0].spent[Activity::kInput], 40 * kScopes);
  EXPECT_EQ(timeline.tiles.size(), 2U);
}

TEST_F(HostTimeline, RandomScopesAgreeWithPaintingInOrderOfRank) {
  const std::pair<Kind, char> ranks[] = {{Kind::kWait, 'w'}, {Kind::kInput, 'i'}, {Kind::kAside, 'a'}};
  std::mt19937 random(1);
  std::string painted(2000, 'c');
  for (const auto& [kind, letter] : ranks) {
    for (int i = 0; i < 60; ++i) {
      const std::size_t begin = random() % 1970;
      const std::size_t length = random() % 30;
      painted.replace(begin, length, length, letter);
      scope(kind, static_cast<Nanos>(begin), static_cast<Nanos>(begin + length));
    }
  }
  std::string expected;
  for (std::size_t begin = 0; begin < painted.size(); begin += 50) {
    const std::string drawing = painted.substr(begin, 40 + random() % 11);
    step(static_cast<Nanos>(begin), drawing);
    expected += drawing + '|';
  }
  EXPECT_EQ(drawn(), expected);
}

TEST_F(HostTimeline, AMadeUpStepSpansTheCaptureOnTheBusiestThread) {
  trace_.end_ns = 8;
  scope(Kind::kAside, 0, 8);
  scope(Kind::kInput, 1, 3, 1);
  scope(Kind::kWait, 5, 6, 1);
  make_up_step(trace_);
  EXPECT_TRUE(trace_.step_is_made_up);
  EXPECT_EQ(drawn(), "ciiccwcc|");
}

}  // namespace stepprof::detail
