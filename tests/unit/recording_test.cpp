#include <gtest/gtest.h>

#include <memory>
#include <optional>
#include <stepprof/detail/capture/recording.hpp>
#include <vector>

namespace stepprof::detail {

class RecordingWithCaps : public testing::Test {
 protected:
  void begin(std::uint64_t max_events, Recording::WhenFull when_full = Recording::WhenFull::kDropNewest) {
    Limits limits;
    limits.events = max_events;
    limits.mebibytes = 1;
    recording.emplace(meter, limits, 100, when_full);
  }

  void add_event(Ticks from, Ticks to) {
    static constexpr Site kSite{"scope", 5, "", 0, Kind::kCompute, false};
    const Word record[] = {site_word(&kSite), from, to};
    recording->add_events(thread, record, record + kPlainScopeWords);
  }

  // One at each tick.
  void add_events(Ticks from, Ticks end) {
    for (Ticks at = from; at < end; ++at) add_event(at, at);
  }

  void add_step(Ticks from, Ticks to) {
    const Word record[] = {record_header(RecordType::kStep, Kind::kCompute, 3), from, to};
    recording->add_step(RecordView(record));
  }

  static std::vector<Ticks> begins_in(const std::vector<Chunk>& chunks) {
    std::vector<Ticks> begins;
    for_each_record(chunks, [&begins](RecordView record) { begins.push_back(record.begin()); });
    return begins;
  }

  Snapshot everything() const { return recording->snapshot({}); }

  ChunkMeter meter{0};
  std::shared_ptr<ThreadIdentity> thread = std::make_shared<ThreadIdentity>();
  std::optional<Recording> recording;
};

TEST_F(RecordingWithCaps, KeepsWhatOverlapsItsTimeAndDoesNotCountTheRestAsDropped) {
  begin(100);
  recording->end_at(200);
  add_event(50, 100);
  add_event(90, 101);
  add_event(199, 300);
  add_event(200, 300);
  EXPECT_EQ(begins_in(everything().events), (std::vector<Ticks>{90, 199}));
  EXPECT_EQ(everything().dropped.total(), 0U);
}

TEST_F(RecordingWithCaps, PastTheEventCapKeepsOnlySteps) {
  begin(3);
  add_events(100, 103);
  EXPECT_FALSE(recording->has_hit_a_cap());
  // More losses than it dates one by one.
  add_events(103, 10000);
  add_step(100, 10000);
  EXPECT_TRUE(recording->has_hit_a_cap());
  EXPECT_EQ(begins_in(everything().events), (std::vector<Ticks>{100, 101, 102}));
  EXPECT_EQ(everything().dropped.past_event_cap, 10000U - 103);
  EXPECT_EQ(begins_in(everything().steps).size(), 1U);
}

TEST_F(RecordingWithCaps, PastTheMemoryCapStepsStillHaveRoomOfTheirOwn) {
  begin(1000000);
  add_events(100, 20100);
  EXPECT_GT(everything().dropped.past_memory_cap, 0U);
  EXPECT_EQ(begins_in(everything().events).size() + everything().dropped.total(), 20000U);
  for (Ticks at = 100; at < 20100; ++at) add_step(at, at + 1);
  EXPECT_GT(recording->step_count(), 0U);
  EXPECT_EQ(recording->step_count() + everything().dropped_steps, 20000U);
  EXPECT_LE(meter, kMebibyte / 2);
}

TEST_F(RecordingWithCaps, DroppingTheOldestKeepsTheLatestAndForgetsOldLosses) {
  begin(100, Recording::WhenFull::kDropOldest);
  add_events(100, 1100);
  const std::vector<Ticks> kept = begins_in(everything().events);
  EXPECT_GE(kept.size(), 50U);
  EXPECT_LE(kept.size(), 100U);
  EXPECT_EQ(kept.front(), 1100 - kept.size());
  EXPECT_EQ(kept.size() + everything().dropped.total(), 1000U);
  recording->forget_before(kept.front());
  EXPECT_EQ(everything().dropped.total(), 0U);
}

TEST_F(RecordingWithCaps, ChargesAQueuesLossesToTheirTime) {
  begin(100);
  recording->add_queue_losses(1, 1, {10, 20});
  recording->add_queue_losses(5, 2, {110, 120});
  EXPECT_EQ(everything().dropped.queue_full, 5U);
  EXPECT_EQ(everything().dropped_steps, 2U);
  EXPECT_EQ(recording->snapshot({130, 140}).dropped.total(), 0U);
}

TEST_F(RecordingWithCaps, ASnapshotStaysAsItWasAndHoldsItsMemoryUntilItGoes) {
  begin(100);
  add_events(100, 102);
  std::optional<Snapshot> snapshot = everything();
  add_events(102, 104);
  recording.reset();
  EXPECT_EQ(begins_in(snapshot->events), (std::vector<Ticks>{100, 101}));
  EXPECT_EQ(meter, kChunkBytes);
  snapshot.reset();
  EXPECT_EQ(meter, 0U);
}

TEST(RecordingOfAGpu, KeepsItsOwnCoverageWhenTracingStartedAgainBeforeTheDelivery) {
  ChunkMeter meter{0};
  Recording closed(meter, Limits(), 100, Recording::WhenFull::kDropNewest);
  closed.end_at(200);
  Recording next(meter, Limits(), 300, Recording::WhenFull::kDropNewest);
  gpu::Delivery delivery;
  delivery.earlier = {{100, 250}};
  delivery.coverage = {300, 310};
  for (Recording* recording : {&closed, &next}) recording->add_gpu(delivery, {100, 310});
  EXPECT_EQ(closed.snapshot({100, 200}).gpu_coverage.until, 250U);
  EXPECT_EQ(next.snapshot({300, 310}).gpu_coverage.from, 300U);
}

}  // namespace stepprof::detail
