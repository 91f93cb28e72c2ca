// Passes deliveries from the tracer's thread to the collector's.
#pragma once

#include <array>
#include <mutex>
#include <stepprof/detail/sources/gpu/operations.hpp>

namespace stepprof::detail::gpu {
inline namespace STEPPROF_DETAIL_BACKEND {

class Outbox {
 public:
  // Discards what an earlier session left, but keeps the coverage of a tracing that is still going on.
  void reset(std::size_t max_operations) {
    const std::lock_guard<std::mutex> lock(mutex_);
    max_operations_ = max_operations;
    waiting_ = {{}, 0, 0, waiting_.is_tracing ? waiting_.coverage : Coverage{}, waiting_.is_tracing, {}};
  }

  void report(Finding failure) {
    const std::lock_guard<std::mutex> lock(mutex_);
    waiting_.failures.push_back(std::move(failure));
  }

  void deliver(Delivery delivery) {
    const std::lock_guard<std::mutex> lock(mutex_);
    Vector<Operation>& records = waiting_.records;
    if (records.empty()) {
      records = std::move(delivery.records);
    } else if (records.size() + delivery.records.size() <= max_operations_) {
      append(records, delivery.records);
    } else {
      waiting_.dropped += delivery.records.size();
    }
    waiting_.dropped += delivery.dropped;
    waiting_.lost_by_platform += delivery.lost_by_platform;
    append(waiting_.failures, delivery.failures);
    if (waiting_.coverage.has_begun() && waiting_.coverage.from != delivery.coverage.from) {
      const TickRange ended{waiting_.coverage.from, waiting_.coverage.until};
      waiting_.earlier.push_back(ended);
    }
    waiting_.coverage = delivery.coverage;
    waiting_.is_tracing = delivery.is_tracing;
  }

  // Only the collector's thread may call drain() and complete_until().
  void drain(Sink& sink, Ticks now) {
    const Delivery delivery = take();
    for (const Finding& failure : delivery.failures) sink.report(failure);
    for (const TickRange& ended : delivery.earlier) sink.cover(Track::kGpu, {ended.from, ended.to});
    sink.cover(Track::kGpu, delivery.coverage);
    for (const Operation& operation : delivery.records) {
      if (operation.memory_change) {
        Word record[kAllocationWords];
        write_allocation(record, operation.begin, operation.device, *operation.memory_change, operation.address,
                         static_cast<std::int64_t>(operation.bytes), 0);
        sink.keep(Track::kPools, nullptr, record, record + kAllocationWords);
        continue;
      }
      const auto words = bit_copy<std::array<Word, sizeof(Operation) / sizeof(Word)>>(operation);
      sink.keep(Track::kGpu, nullptr, words.data(), words.data() + operation.words());
    }
    if (delivery.dropped + delivery.lost_by_platform > 0) {
      const TickRange undelivered{std::max(drained_until_, delivery.traced_from()), now};
      sink.lose(Track::kGpu, {undelivered, {0, 0, delivery.dropped}, delivery.lost_by_platform});
    }
    drained_until_ = delivery.coverage.until;
    will_get_more_ = delivery.is_tracing;
  }

  Ticks complete_until(Ticks now) const noexcept { return will_get_more_ ? drained_until_ : now; }

 private:
  Delivery take() {
    const std::lock_guard<std::mutex> lock(mutex_);
    return std::exchange(waiting_, {{}, 0, 0, waiting_.coverage, waiting_.is_tracing, {}});
  }

  Ticks drained_until_ = 0;
  bool will_get_more_ = false;

  std::mutex mutex_;  // Guards the two below.
  std::size_t max_operations_ = 0;
  Delivery waiting_;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::gpu
