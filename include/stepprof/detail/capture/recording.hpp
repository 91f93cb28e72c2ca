// The steps and events of a stretch of time, kept within the caps, with a count of all that was not.
#pragma once

#include <algorithm>
#include <cstring>
#include <deque>
#include <stepprof/detail/capture/settings.hpp>
#include <stepprof/detail/capture/snapshot.hpp>

namespace stepprof::detail {

class Recording {
 public:
  enum class WhenFull : std::uint8_t { kDropNewest, kDropOldest };

  Recording(ChunkMeter& meter, const Limits& limits, Ticks from, WhenFull when_full)
      : max_events_(limits.events),
        when_full_(when_full),
        range_{from},
        // Steps and the GPU may use memory that scopes may not. Old events go a chunk at a time, so those chunks stay
        // small.
        steps_(meter, limits.capture_bytes() * 5 / 4),
        events_(meter, limits.capture_bytes(),
                when_full == WhenFull::kDropOldest ? limits.events / 4 + 1 : kChunkWords),
        gpu_records_(meter, limits.capture_bytes() * 9 / 8,
                     when_full == WhenFull::kDropOldest ? limits.events / 4 + 1 : kChunkWords) {}

  TickRange range() const noexcept { return range_; }
  std::uint64_t step_count() const noexcept { return steps_.size(); }
  bool has_step_before(Ticks time) const noexcept { return first_step_end_ <= time; }
  bool has_hit_a_cap() const noexcept { return has_hit_a_cap_; }
  // Differs whenever something has been added.
  std::uint64_t additions() const noexcept { return additions_; }

  void end_at(Ticks time) noexcept { range_.to = time; }

  void forget_before(Ticks time) noexcept {
    range_.from = std::max(range_.from, time);
    steps_.forget_before(time);
    events_.forget_before(time);
    gpu_records_.forget_before(time);
    while (!losses_.empty() && losses_.front().when.to < time) losses_.pop_front();
  }

  void add_step(RecordView step) {
    ++additions_;
    first_step_end_ = std::min(first_step_end_, step.end());
    if (!steps_.append(nullptr, step)) loss_during({step.begin(), step.end()}).steps += 1;
  }

  void add_events(const std::shared_ptr<ThreadIdentity>& thread, const Word* begin, const Word* end) {
    if (add_whole_run(thread, begin, end)) return;
    Loss loss{{~Ticks{0}, 0}, {}, 0};
    for_each_record(begin, end, [&](RecordView record) {
      if (!range_.meets(record.begin(), record.end())) return;
      ++additions_;
      const bool under_cap = events_.size() < max_events_ || drop_oldest(&Dropped::past_event_cap);
      if (under_cap && (events_.append(thread, record) ||
                        (drop_oldest(&Dropped::past_memory_cap) && events_.append(thread, record)))) {
        return;
      }
      ++(under_cap ? loss.events.past_memory_cap : loss.events.past_event_cap);
      loss.when = {std::min(loss.when.from, record.begin()), std::max(loss.when.to, record.end())};
    });
    if (loss.events.total() == 0) return;
    has_hit_a_cap_ = true;
    add(loss_during(loss.when), loss);
  }

  // `undelivered` is when the delivery's records can have been launched. They have an event cap of their own, so that
  // no flood of scopes can falsify the GPU's figures.
  void add_gpu(const gpu::Delivery& delivery, TickRange undelivered) {
    for (const gpu::Coverage& coverage : delivery.earlier) {
      if (coverage.from <= range_.to) gpu_coverage_ = coverage;
    }
    if (delivery.coverage.from <= range_.to) gpu_coverage_ = delivery.coverage;
    std::uint64_t lost = delivery.dropped;
    for (const gpu::Record& record : delivery.records) {
      if (!range_.meets(record.launched_after, record.arrived)) continue;
      ++additions_;
      Word words[sizeof(record) / sizeof(Word)];
      std::memcpy(words, &record, sizeof(record));
      const auto append = [&] {
        return gpu_records_.size() < max_events_ && gpu_records_.append(nullptr, RecordView(words));
      };
      if (!append() && !(drop_oldest_gpu_records() && append())) ++lost;
    }
    if (lost + delivery.lost_in_cupti == 0 || !range_.meets(undelivered.from, undelivered.to)) return;
    has_hit_a_cap_ = has_hit_a_cap_ || lost > delivery.dropped;
    Loss& loss = loss_during(undelivered);
    loss.gpu_records = lost;
    loss.in_cupti = delivery.lost_in_cupti;
  }

  // What the threads themselves found no room for. Only roughly is it known when.
  void add_queue_losses(std::uint64_t events, std::uint64_t steps, TickRange when) {
    if (events + steps == 0 || !range_.meets(when.from, when.to)) return;
    add(loss_during(when), {when, {0, 0, events}, steps});
  }

  Snapshot snapshot(TickRange range) const {
    Snapshot snapshot;
    snapshot.range = range;
    snapshot.steps = steps_.chunks_between(range.from, range.to);
    snapshot.events = events_.chunks_between(range.from, range.to);
    snapshot.gpu_records = gpu_records_.chunks_between(range.from, range.to);
    gpu::Coverage& coverage = snapshot.gpu_coverage = gpu_coverage_;
    Loss total{range, {}, 0};
    for (const Loss& loss : losses_) {
      if (!range.meets(loss.when.from, loss.when.to)) continue;
      add(total, loss);
      // A step that lacks some of its work would look idle, so the GPU's figures keep to one side of a loss.
      if (loss.gpu_records == 0) continue;
      if (when_full_ == WhenFull::kDropNewest) coverage.until = std::min(coverage.until, loss.when.from);
      if (when_full_ == WhenFull::kDropOldest) coverage.from = std::max(coverage.from, loss.when.to);
    }
    snapshot.dropped_gpu_records = total.gpu_records + total.in_cupti;
    snapshot.dropped = total.events;
    snapshot.dropped_steps = total.steps;
    return snapshot;
  }

 private:
  struct Loss {
    TickRange when;
    Dropped events;
    std::uint64_t steps;
    std::uint64_t gpu_records = 0;
    std::uint64_t in_cupti = 0;  // Scattered, and so only counted.
  };

  static void add(Loss& sum, const Loss& loss) noexcept {
    sum.when = {std::min(sum.when.from, loss.when.from), std::max(sum.when.to, loss.when.to)};
    sum.events.past_event_cap += loss.events.past_event_cap;
    sum.events.past_memory_cap += loss.events.past_memory_cap;
    sum.events.queue_full += loss.events.queue_full;
    sum.steps += loss.steps;
    sum.gpu_records += loss.gpu_records;
    sum.in_cupti += loss.in_cupti;
  }

  // The usual case, in one copy: all of the run belongs here, and fits.
  bool add_whole_run(const std::shared_ptr<ThreadIdentity>& thread, const Word* begin, const Word* end) {
    RecordRun run{begin, end};
    for_each_record(begin, end, [&run](RecordView record) { run.count(record); });
    if (run.first_begin <= range_.from || run.last_end >= range_.to || events_.size() + run.records > max_events_ ||
        !events_.append(thread, run))
      return false;
    additions_ += run.records;
    return true;
  }

  // Losses are dated so that they expire with the steps that they belong to.
  Loss& loss_during(TickRange when) {
    constexpr std::size_t kMaxLosses = 4096;
    if (losses_.size() == kMaxLosses) {
      add(losses_[1], losses_[0]);
      losses_.pop_front();
    }
    return losses_.emplace_back(Loss{when, {}, 0});
  }

  bool drop_oldest(std::uint64_t Dropped::*cause) {
    const Chunk* oldest = events_.oldest();
    if (when_full_ != WhenFull::kDropOldest || oldest == nullptr) return false;
    loss_during({oldest->first_begin, oldest->last_end}).events.*cause += oldest->records;
    events_.forget_oldest();
    return true;
  }

  bool drop_oldest_gpu_records() {
    const Chunk* oldest = gpu_records_.oldest();
    if (when_full_ != WhenFull::kDropOldest || oldest == nullptr) return false;
    loss_during({oldest->first_begin, oldest->last_end}).gpu_records += oldest->records;
    gpu_records_.forget_oldest();
    return true;
  }

  std::uint64_t max_events_;
  WhenFull when_full_;
  TickRange range_;
  RecordLog steps_;
  RecordLog events_;
  RecordLog gpu_records_;
  gpu::Coverage gpu_coverage_;
  std::deque<Loss> losses_;
  Ticks first_step_end_ = ~Ticks{0};
  std::uint64_t additions_ = 0;
  bool has_hit_a_cap_ = false;
};

}  // namespace stepprof::detail
