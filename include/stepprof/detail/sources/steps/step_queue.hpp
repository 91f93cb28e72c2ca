// Passes finished steps to the collector. They have their own pool, so a flood of scopes cannot crowd them out.
#pragma once

#include <stepprof/detail/front/record_queue.hpp>
#include <stepprof/detail/recorder/records/queue_memory.hpp>
#include <stepprof/detail/recorder/records/source.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

class StepQueue final : public Source {
 public:
  void resize(std::size_t bytes) {
    pool_.resize(bytes);
    queue_.use_pools(pool_.get(), pool_.get());
  }

  std::size_t resident_bytes() const noexcept { return pool_.touched_bytes(); }
  RecordQueue& writer() noexcept { return queue_; }

  void drain(Sink& sink, TickRange round) override {
    queue_.drain(queue_.published(),
                 [&sink](const Word* begin, const Word* end) { sink.keep(Track::kSteps, nullptr, begin, end); });
    if (const std::uint64_t dropped = queue_.take_dropped()) sink.lose(Track::kSteps, {round, {0, 0, dropped}});
  }

 private:
  GrowingPool pool_{kSmallBlockBytes};
  RecordQueue queue_{pool_.get()};
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
