// What the collector hands to the saver: a stretch of time, and the records that may lie in it.
#pragma once

#include <array>
#include <stepprof/detail/recorder/records/chunk_log.hpp>
#include <stepprof/detail/recorder/records/save_policy.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

enum class Origin : std::uint8_t {
  kWindow,      // auto, all, a:b, start() or a trigger.
  kRecent,      // last:N, saved over and over into one run.
  kRecentCopy,  // last:N as it was at a trigger.
  kSlow,
};

// One track's part of a snapshot.
struct TrackSnapshot {
  Vector<Chunk> chunks;
  Coverage coverage;  // What the source vouched for, less the gaps and all that lies beyond them.
  Vector<TickRange> gaps;
  Dropped dropped;
  std::uint64_t scattered = 0;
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

  std::array<TrackSnapshot, kTrackCount> clips;
  Vector<ThreadOpenSpan> open_spans;

  const TrackSnapshot& operator[](Track track) const noexcept { return clips[index_of(track)]; }
  TrackSnapshot& operator[](Track track) noexcept { return clips[index_of(track)]; }
};

// Windows and copies count up from kFirstWindowKey.
inline constexpr std::uint64_t kRecentKey = 0;
inline constexpr std::uint64_t kFirstSlowKey = 1;
inline constexpr std::uint64_t kFirstWindowKey = 100;

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
