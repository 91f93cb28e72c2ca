// Reads resident memory and the program's pools from the collector's thread, for captures and for the whole job.
#pragma once

#include <mutex>
#include <stepprof/detail/analysis/memory/memory_growth.hpp>
#include <stepprof/detail/os/resident.hpp>
#include <stepprof/detail/recorder/clock/reading_pace.hpp>
#include <stepprof/detail/recorder/records/source.hpp>
#include <stepprof/detail/sources/memory/levels.hpp>
#include <stepprof/detail/sources/memory/pool_reading.hpp>
#include <stepprof/detail/sources/scopes/threads.hpp>
#include <stepprof/detail/sources/steps/step_queue.hpp>
#include <stepprof/detail/sources/steps/step_signals.hpp>

namespace stepprof::detail::memory {
inline namespace STEPPROF_DETAIL_BACKEND {

class PoolSource final : public Source {
 public:
  PoolSource(const StepSignals& signals, const Threads& threads, const StepQueue& steps, const TickRate& rate)
      : signals_(signals), threads_(threads), steps_(steps), pace_(rate) {}

  // A save reserves more memory than it has touched, so how much of the resident memory is its own is not known.
  void set_saving(bool is_saving) noexcept { is_saving_ = is_saving; }

  void want(bool is_wanted) noexcept override {
    if (is_wanted) pace_.restart();
  }

  // This runs before Threads::drain() lets a new thread reuse the state of one that has ended.
  void mark(Sink&) override {
    if (Pools* pools = known_pools())
      pools->for_each([this](std::size_t pool, PoolAccount& account) { note_peak_thread(pool, account); });
  }

  void drain(Sink& sink, TickRange round) override {
    if (resident_read_at_ == 0) keep_first_reading(sink, round.from);
    if (pace_.take_turn(round.to) || is_over_) catch_up(sink, round.to);
    Pools* pools = known_pools();
    if (pools == nullptr) return;
    const std::lock_guard<std::mutex> lock(mutex_);
    pools->for_each([&](std::size_t pool, PoolAccount& account) {
      add_to_history(pool, account.bytes_after_step);
      sink.keep_one(Track::kPools, read(pool, account, round));
    });
    if (pools->names.has_overflowed() && !std::exchange(has_told_of_pools_, true)) {
      sink.report({codes::kTooManyPools, "STEPPROF_ALLOC has more than " + decimal(Pools::kMaxPools) +
                                             " pool names, and the later ones are ignored. Use fewer names."});
    }
  }

  void catch_up(Sink& sink, Ticks now) override {
    const bool was_saving = is_saving_;
    const os::Resident resident = now != resident_read_at_ ? os::resident_memory() : os::Resident();
    if (resident.bytes == 0) return;
    const std::int64_t own = was_saving || is_saving_ ? kUnknownBytes : own_bytes();
    const std::lock_guard<std::mutex> lock(mutex_);
    // The kernel's high-water mark gives the height of a spike that came and went between two readings.
    const std::int64_t spike = resident.peak_bytes > resident_.peak_bytes ? resident.peak_bytes : 0;
    resident_ = {resident.bytes, std::max({resident_.peak_bytes, resident.peak_bytes, resident.bytes})};
    if (own != kUnknownBytes) add_to_history(kResident, resident.bytes - own);
    sink.keep_one(Track::kPools, PoolReading{kHeader, std::exchange(resident_read_at_, now), now, kResident, 0,
                                             resident.bytes, own, spike, 0, resident_.peak_bytes});
  }

  void finish() override { is_over_ = true; }

  // Any of stepprof's threads may call this.
  Vector<PoolFigures> job_figures() const {
    const std::lock_guard<std::mutex> lock(mutex_);
    Vector<PoolFigures> all;
    if (Pools* pools = known_pools()) {
      pools->for_each([&](std::size_t pool, const PoolAccount&) {
        PoolFigures figures = figures_of(*pools, pool);
        figures.growth_bytes_per_step = histories_[pool].steady_growth(kLeastPoolRise);
        all.push_back(figures);
      });
    }
    if (resident_.peak_bytes > 0) {
      PoolFigures figures{String(kResidentPool), resident_.peak_bytes, resident_.peak_bytes};
      figures.bytes = resident_.bytes;
      figures.growth_bytes_per_step = histories_[kResident].steady_growth(kLeastResidentRise);
      all.push_back(figures);
    }
    return all;
  }

 private:
  static constexpr Word kHeader = record_header(RecordType::kPoolReading, Kind::kCompute, kPoolReadingWords);

  // Returns stepprof's part of the resident memory, but for a constant, which does not matter to growth.
  std::int64_t own_bytes() const noexcept {
    const Pools* pools = known_pools();
    return static_cast<std::int64_t>(os::Heap::held_bytes() + threads_.resident_bytes() + steps_.resident_bytes() +
                                     (pools != nullptr ? pools->table.mapped_bytes() : 0));
  }

  void note_peak_thread(std::size_t pool, PoolAccount& account) noexcept {
    if (const auto* thread = static_cast<const ThreadState*>(account.recent_peak_thread.exchange(nullptr)))
      peak_threads_[pool] = static_cast<const ProgramThread*>(thread)->os_id;
  }

  PoolReading read(std::size_t pool, PoolAccount& account, TickRange round) noexcept {
    note_peak_thread(pool, account);
    // The time is written just after the level. A level that has none yet is left for the next round.
    const Ticks peak_at = account.recent_peak_at.exchange(0);
    const std::int64_t peak = peak_at != 0 ? account.recent_peak_bytes.exchange(0) : 0;
    return {
        kHeader, round.from, round.to,          static_cast<std::uint32_t>(pool), peak_threads_[pool], account.bytes, 0,
        peak,    peak_at,    account.peak_bytes};
  }

  // A short job's only other reading comes at exit, when its destructors have run.
  void keep_first_reading(Sink& sink, Ticks began) {
    resident_read_at_ = began;
    if (resident_.bytes == 0) return;
    sink.keep_one(Track::kPools, PoolReading{kHeader, began, began, kResident, 0, resident_.bytes, own_bytes(), 0, 0,
                                             resident_.peak_bytes});
  }

  void add_to_history(std::size_t pool, std::int64_t bytes) {
    if (const std::int64_t steps = signals_.seen.load(std::memory_order_relaxed)) histories_[pool].add(steps, bytes);
  }

  const StepSignals& signals_;
  const Threads& threads_;
  const StepQueue& steps_;
  std::atomic<bool> is_saving_{false};
  ReadingPace pace_;
  Ticks resident_read_at_ = 0;
  std::uint32_t peak_threads_[Pools::kMaxPools] = {};
  bool is_over_ = false;
  bool has_told_of_pools_ = false;

  // The collector holds this mutex to write the members below, and other threads hold it to read them.
  mutable std::mutex mutex_;
  os::Resident resident_ = os::resident_memory();
  LevelHistory histories_[kResident + 1];
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::memory
