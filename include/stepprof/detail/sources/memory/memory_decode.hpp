// Decodes a snapshot's allocations and readings into the pools of a trace, which must have its steps and scopes
// already.
#pragma once

#include <cstring>
#include <stepprof/detail/analysis/memory/memory_growth.hpp>
#include <stepprof/detail/analysis/memory/memory_peak.hpp>
#include <stepprof/detail/analysis/model/timeline.hpp>
#include <stepprof/detail/recorder/clock/tick_rate.hpp>
#include <stepprof/detail/recorder/records/snapshot.hpp>
#include <stepprof/detail/sources/memory/levels.hpp>
#include <stepprof/detail/sources/memory/pool_reading.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

class MemoryDecoder {
 public:
  MemoryDecoder(const Snapshot& snapshot, double ns_per_tick, Trace& trace)
      : snapshot_(snapshot), ns_per_tick_(ns_per_tick), trace_(trace), pools_(kFirstDevice + Pools::kMaxPools) {
    for (std::uint32_t i = 0; i < trace.threads.size(); ++i) threads_[trace.threads[i].os_id] = i;
  }

  void decode() && {
    reserve();
    for_each_run(snapshot_[Track::kAllocations].chunks, [this](const Chunk::Run& run, const Word* at, const Word* end) {
      const std::uint32_t thread = thread_of(run.thread->os_id);
      for (; at < end; at += kAllocationWords) add_change(at, 0, thread);
    });
    for_each_record(snapshot_[Track::kPools].chunks, [this](RecordView record) {
      if (record.type() == RecordType::kAllocation) return add_change(record.words(), kFirstDevice, steps_thread());
      memory::PoolReading reading{};
      std::memcpy(&reading, record.words(), sizeof(reading));
      if (snapshot_.range.meets(reading.begin, reading.at)) add_reading(reading);
    });
    for (std::size_t pool = 0; pool < pools_.size(); ++pool) {
      if (!pools_[pool].events.empty() || pools_[pool].last_reading) finish(pool);
    }
  }

 private:
  // The program's pools come first, then resident memory, then the devices.
  static constexpr std::size_t kFirstDevice = memory::kResident + 1;
  static constexpr std::uint32_t kNoThread = ~0U;

  struct Gathered {
    Vector<MemoryEvent> events;
    LevelHistory history;
    std::optional<memory::PoolReading> last_reading;
    MemoryEvent highest_read;
  };

  bool is_inside(Ticks at) const noexcept { return snapshot_.range.from <= at && at <= snapshot_.range.to; }

  Nanos time_of(Ticks at) const noexcept { return ticks_to_nanos(snapshot_.range.offset_of(at), ns_per_tick_); }

  // A thread with no scope has no line, and gets an index past the last.
  std::uint32_t thread_of(std::uint32_t os_id) {
    return static_cast<std::uint32_t>(threads_.count(os_id) != 0 ? threads_[os_id] : trace_.threads.size());
  }

  std::uint32_t steps_thread() const noexcept { return trace_.steps.empty() ? 0 : trace_.steps.front().thread; }

  std::int64_t steps_ended_by(Nanos time) const {
    return first_ending_after(trace_.steps, time) - trace_.steps.begin();
  }

  // Sizes are reserved in advance, because vectors that grow by doubling would break the memory cap.
  void reserve() {
    std::size_t counts[Pools::kMaxPools] = {};
    for_each_record(snapshot_[Track::kAllocations].chunks,
                    [&counts](RecordView record) { ++counts[AllocationView(record.words()).pool()]; });
    for (std::size_t pool = 0; pool < Pools::kMaxPools; ++pool) {
      if (counts[pool] > 0) pools_[pool].events.reserve(counts[pool] + 2);
    }
  }

  void add_change(const Word* words, std::size_t first_pool, std::uint32_t thread) {
    const AllocationView record(words);
    if (!is_inside(record.at())) return;
    Gathered& pool = pools_[first_pool + record.pool()];
    const Nanos at_ns = time_of(record.at());
    const bool is_level = record.change() == PoolChange::kLevel;
    if (is_level) pool.history.add(steps_ended_by(at_ns), record.total());
    pool.events.push_back({at_ns, record.total(), record.bytes(), record.address(), is_level ? kNoThread : thread, ~0U,
                           record.change() == PoolChange::kFree});
  }

  void add_reading(const memory::PoolReading& reading) {
    Gathered& pool = pools_[reading.pool];
    pool.last_reading = reading;
    if (reading.pool != memory::kResident) {
      if (is_inside(reading.peak_at) && reading.peak_bytes > pool.highest_read.total)
        pool.highest_read = {time_of(reading.peak_at), reading.peak_bytes, 0, 0, thread_of(reading.peak_thread)};
      return;
    }
    if (!is_inside(reading.at)) return;
    const Nanos at_ns = time_of(reading.at);
    if (reading.peak_bytes > reading.bytes && is_inside(reading.begin))
      pool.events.push_back({(time_of(reading.begin) + at_ns) / 2, reading.peak_bytes});
    pool.events.push_back({at_ns, reading.bytes});
    if (reading.own_bytes != memory::kUnknownBytes)
      pool.history.add(steps_ended_by(at_ns), reading.bytes - reading.own_bytes);
  }

  void finish(std::size_t number) {
    Gathered& gathered = pools_[number];
    Vector<MemoryEvent>& events = gathered.events;
    // A capture may lie between two readings of resident memory. A program's pool that existed would have a level for
    // each step.
    if (events.empty() && number != memory::kResident && !trace_.steps.empty() && gathered.highest_read.total == 0)
      return;
    if (events.empty()) events.push_back({trace_.end_ns, gathered.last_reading->bytes});
    sort_stably(events, [](const MemoryEvent& a, const MemoryEvent& b) { return a.at_ns < b.at_ns; });
    PoolFigures figures;
    if (number >= kFirstDevice) {
      figures.name = String(kDevicePoolPrefix) + decimal(number - kFirstDevice);
      figures.is_exact = false;
      add_up(gathered);
    } else if (number == memory::kResident) {
      figures.name = kResidentPool;
    } else {
      figures = memory::figures_of(*memory::known_pools(), number);
    }
    figures.job_peak_bytes = gathered.last_reading ? gathered.last_reading->job_peak_bytes : 0;
    figures.growth_bytes_per_step =
        gathered.history.steady_growth(number == memory::kResident ? kLeastResidentRise : kLeastPoolRise);
    const MemoryEvent first = events.front();
    events.push_back(first);
    std::copy_backward(events.data(), &events.back(), events.data() + events.size());
    events.front() = {0, std::max<std::int64_t>(first.total + (first.is_free ? first.bytes : -first.bytes), 0)};
    if (gathered.highest_read.total > events[peak_of(events)].total) events.push_back(gathered.highest_read);
    trace_.memory.push_back({std::move(figures), std::move(events)});
    find_peak(trace_, trace_.memory.back());
  }

  // A device's records have no totals, and its level before the capture is unknown. It is taken to be the least that
  // keeps every level from being negative.
  void add_up(Gathered& device) const {
    std::int64_t total = 0;
    std::int64_t lowest = 0;
    auto event = device.events.begin();
    const auto add_until = [&](Nanos time) {
      for (; event != device.events.end() && event->at_ns <= time; ++event) {
        event->total = total += event->is_free ? -event->bytes : event->bytes;
        lowest = std::min(lowest, total);
      }
    };
    for (const Step& step : trace_.steps) {
      add_until(step.end_ns);
      device.history.add(step.index, total);
    }
    add_until(trace_.end_ns);
    for (MemoryEvent& each : device.events) each.total -= lowest;
  }

  const Snapshot& snapshot_;
  double ns_per_tick_;
  Trace& trace_;
  Vector<Gathered> pools_;
  Map<std::uint64_t, std::uint64_t> threads_;  // Maps the system's thread id to the thread's index.
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
