// Collects the blocks of steps that are sampled for the summary of the whole job, and posts each once it is complete.
#pragma once

#include <stepprof/detail/recorder/collect/capture_buffer.hpp>
#include <stepprof/detail/recorder/collect/mailbox.hpp>
#include <stepprof/detail/sources/steps/step_record.hpp>
#include <stepprof/detail/sources/steps/step_signals.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

class SampledBlocks {
 public:
  SampledBlocks(const Limits& limits, StepSignals& signals, Mailbox& mailbox) noexcept
      : limits_(limits), signals_(signals), mailbox_(mailbox) {}

  template <class Visit>
  void for_each_buffer(Visit visit) {
    for (Block& block : blocks_) visit(block.buffer);
  }

  void add_step(RecordView record, const StepRecord& step) {
    const bool has_closed = ((step.closed | ~step.open_after) & kSampledSteps) != 0;
    if (is_open()) blocks_.back().buffer.add_step(record);
    if (is_open() && has_closed) blocks_.back().buffer.end_at(step.end);
    const bool has_opened = (step.open_after & kSampledSteps) != 0 && (has_closed || !was_open_);
    was_open_ = (step.open_after & kSampledSteps) != 0;
    if (!has_opened || blocks_.size() + mailbox_.backlog() >= kMostWaiting) return;
    blocks_.push_back({CaptureBuffer(mailbox_.meters(), limits_, step.end, CaptureBuffer::WhenFull::kGiveWay),
                       step.index + 1, step.sampling_weight});
  }

  // Ends the open block with the session.
  void end_at(Ticks end) noexcept {
    if (is_open()) blocks_.back().buffer.end_at(end);
  }

  // Posts the blocks that ended by `settled`, with keys from `next_key` on.
  void post_complete(Ticks settled, std::uint64_t& next_key) {
    for (; !blocks_.empty() && blocks_.front().buffer.range().to <= settled; blocks_.pop_front()) {
      const Block& block = blocks_.front();
      if (block.buffer.step_count() == 0) continue;
      signals_.scopes_per_step.store(static_cast<std::int64_t>(block.buffer.additions() / block.buffer.step_count()),
                                     std::memory_order_relaxed);
      Snapshot snapshot = block.buffer.snapshot(block.buffer.range());
      snapshot.key = next_key++;
      snapshot.origin = Origin::kSampled;
      snapshot.first_index = block.first_index;
      snapshot.weight = block.weight;
      snapshot.is_final = true;
      mailbox_.post(std::move(snapshot));
    }
  }

 private:
  // While the saver is held up by a slow disk, further blocks are skipped.
  static constexpr std::size_t kMostWaiting = 32;

  struct Block {
    CaptureBuffer buffer;
    std::int64_t first_index;
    std::int64_t weight;
  };

  bool is_open() const noexcept { return !blocks_.empty() && blocks_.back().buffer.range().to == TickRange().to; }

  const Limits& limits_;
  StepSignals& signals_;
  Mailbox& mailbox_;
  List<Block> blocks_;
  bool was_open_ = false;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
