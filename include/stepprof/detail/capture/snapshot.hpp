// What the collector hands to the saver: a stretch of time, and the records that may lie in it.
#pragma once

#include <stepprof/detail/capture/record_log.hpp>
#include <stepprof/detail/gpu/records.hpp>
#include <stepprof/detail/trace/trace.hpp>
#include <vector>

namespace stepprof::detail {

struct TickRange {
  Ticks from = 0;
  Ticks to = ~Ticks{0};

  // A scope that only touches an edge from outside belongs to the step on the other side.
  bool meets(Ticks begin, Ticks end) const noexcept {
    return (end > from || begin >= from) && (begin < to || end <= to);
  }
};

enum class Origin : std::uint8_t {
  kWindow,      // auto, all, a:b, start() or a trigger.
  kRecent,      // last:N, saved over and over into one run.
  kRecentCopy,  // last:N as it was at a trigger.
  kSlow,
};

// Steps have stopped coming, if `quiet_ns` is not 0.
struct Stall {
  Nanos quiet_ns = 0;
  Nanos allowed_ns = 0;  // The longest pause that is no stall.
};

struct Snapshot {
  // Snapshots with one key go to one place on disk, so a later one makes an earlier one needless.
  std::uint64_t key = 0;
  Origin origin = Origin::kWindow;
  std::int64_t first_index = 0;
  TickRange range;
  bool is_final = false;

  Stall stall;
  std::int64_t slow_index = 0;  // With kSlow: the slow step,
  Ticks usual = 0;              // and the running median before it.

  std::vector<Chunk> steps;
  std::vector<Chunk> events;
  std::vector<ThreadOpenSpan> open_spans;
  Dropped dropped;
  std::uint64_t dropped_steps = 0;

  std::vector<Chunk> gpu_records;
  gpu::Coverage gpu_coverage;
  std::uint64_t dropped_gpu_records = 0;
};

// Windows and copies count up from kFirstWindowKey.
inline constexpr std::uint64_t kRecentKey = 0;
inline constexpr std::uint64_t kFirstSlowKey = 1;
inline constexpr std::uint64_t kFirstWindowKey = 100;

}  // namespace stepprof::detail
