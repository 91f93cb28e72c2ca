// What the collector hands to the saver: a stretch of time, and the records that may lie in it.
#pragma once

#include <array>
#include <stepprof/detail/recorder/records/chunk_log.hpp>
#include <stepprof/detail/recorder/records/save_policy.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

enum class Origin : std::uint8_t {
  kWindow,      // A capture from auto, all, a:b, start() or a trigger.
  kRecent,      // The steps of last:N, saved repeatedly into one run.
  kRecentCopy,  // The steps of last:N at the moment of a trigger.
  kSlow,
  kSampled,  // A block of steps for the summary of the whole job. It is not saved.
};

// One track's part of a snapshot.
struct TrackSnapshot {
  Vector<Chunk> chunks;
  Coverage coverage;  // The time for which the track is complete: what the source reported, up to the first gap.
  Vector<TickRange> gaps;
  Dropped dropped;
  std::uint64_t scattered = 0;
};

struct Snapshot {
  // Snapshots with the same key go to the same file, so a later one replaces an earlier one.
  std::uint64_t key = 0;
  Origin origin = Origin::kWindow;
  std::int64_t first_index = 0;
  TickRange range;
  bool is_final = false;

  Stall stall;
  std::int64_t slow_index = 0;  // For kSlow, the index of the slow step.
  Ticks usual = 0;              // For kSlow, the running median of the steps before it.

  std::int64_t weight = 1;  // For kSampled, the number of such blocks that this one stands for.
  std::array<TrackSnapshot, kTrackCount> tracks;
  Vector<ThreadOpenSpan> open_spans;

  const TrackSnapshot& operator[](Track track) const noexcept { return tracks[index_of(track)]; }
  TrackSnapshot& operator[](Track track) noexcept { return tracks[index_of(track)]; }
};

// This is the key of last:N. The keys of windows and copies count up from kFirstWindowKey.
inline constexpr std::uint64_t kRecentKey = 0;
inline constexpr std::uint64_t kFirstSlowKey = 1;
inline constexpr std::uint64_t kFirstWindowKey = 100;

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
