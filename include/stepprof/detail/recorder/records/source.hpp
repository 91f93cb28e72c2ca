// A source of records: steps, scopes, GPU work or stack samples. Each yields records for a range of time, says how far
// they are complete, and counts its losses. The collector knows nothing more about any of them.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <stepprof/detail/analysis/model/trace.hpp>
#include <stepprof/detail/front/open_spans.hpp>
#include <stepprof/detail/os/thread.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

struct TickRange {
  Ticks from = 0;
  Ticks to = ~Ticks{0};

  // A scope that only touches an edge from outside belongs to the step on the other side.
  bool meets(Ticks begin, Ticks end) const noexcept {
    return (end > from || begin >= from) && (begin < to || end <= to);
  }

  // How far into the range `at` lies. A time outside it counts as the nearer edge.
  Ticks offset_of(Ticks at) const noexcept { return std::max(std::min(at, to), from) - from; }
};

// Every record that belongs between these two times has been yielded.
struct Coverage {
  Ticks from = ~Ticks{0};
  Ticks until = 0;

  bool has_begun() const noexcept { return from != ~Ticks{0}; }
};

// Where a source's records are kept, apart from all others.
enum class Track : std::uint8_t { kSteps, kScopes, kGpu, kStacks, kLoad, kAllocations, kPools };

// What a track's limit on the number of records is.
enum class Cap : std::uint8_t { kNone, kMaxEvents };

// What it means for a capture when a track has to drop a record.
enum class OnDrop : std::uint8_t {
  kGap,       // The track is incomplete for as long as the record lasted.
  kGapAtEnd,  // It is incomplete only where the record ends, or one lost scope around an epoch would spoil every step.
  kHarmless,  // There is a gap, but the track's figures stay true, so it is no reason to end a capture.
};

struct TrackRule {
  Track track;
  // The track stops growing once all tracks together hold this many eighths of a capture's memory. So a flood of scopes
  // cannot crowd out the other tracks.
  std::size_t eighths;
  Cap cap;
  OnDrop on_drop;
};

// The rows are in the order of Track.
// clang-format off
inline constexpr TrackRule kTrackRules[] = {
    // track               memory  event cap        when a record is dropped
    {Track::kSteps,        10,     Cap::kNone,      OnDrop::kGap},
    {Track::kScopes,       8,      Cap::kMaxEvents, OnDrop::kGapAtEnd},
    {Track::kGpu,          9,      Cap::kMaxEvents, OnDrop::kGap},
    {Track::kStacks,       9,      Cap::kMaxEvents, OnDrop::kGap},
    {Track::kLoad,         10,     Cap::kNone,      OnDrop::kGap},
    {Track::kAllocations,  4,      Cap::kMaxEvents, OnDrop::kHarmless},
    {Track::kPools,        9,      Cap::kMaxEvents, OnDrop::kHarmless},
};
// clang-format on
inline constexpr std::size_t kTrackCount = std::size(kTrackRules);

struct Loss {
  TickRange when;
  Dropped dropped;              // These leave a gap, in which the track is not whole.
  std::uint64_t scattered = 0;  // These are a few here and there, and are only counted.
};

// Lives as long as any record of the thread.
struct ThreadIdentity {
  std::uint64_t serial = 0;  // Unlike the system's id, never reused.
  std::uint32_t os_id = 0;
  os::ThreadName first_name;
  os::ThreadName last_name;  // Written before `ended` is set.
  std::atomic<bool> ended{false};
};

using SharedThread = std::shared_ptr<ThreadIdentity>;

struct ThreadOpenSpan {
  SharedThread thread;
  OpenSpan span;
};

// What a source yields to.
class Sink {
 public:
  // Whole records, as record.hpp lays them out, of at most 16 KiB together. `thread` may be null.
  virtual void keep(Track track, const SharedThread& thread, const Word* begin, const Word* end) = 0;
  // A record that is a struct, and of no thread.
  template <class Record>
  void keep_one(Track track, const Record& record) {
    const auto words = bit_copy<std::array<Word, sizeof(Record) / sizeof(Word)>>(record);
    keep(track, nullptr, words.data(), words.data() + words.size());
  }
  // A span that has not ended, for this round only.
  virtual void keep_open(const ThreadOpenSpan& span) = 0;
  // A later call with the same `from` replaces this one.
  virtual void cover(Track track, Coverage coverage) = 0;
  virtual void lose(Track track, const Loss& loss) = 0;
  // Said once on stderr, and kept for every later save.
  virtual void report(const Finding& finding) = 0;

 protected:
  ~Sink() = default;
};

// All but want() are called on the collector's thread.
class Source {
 public:
  // As the first capture opens, or two steps before a planned one, and as the last one closes. It is called on the
  // training thread, so it must not lock, allocate or wait.
  virtual void want(bool /*is_wanted*/) noexcept {}
  // A round calls this on every source, and then drain() on every source.
  virtual void mark(Sink&) {}
  // `round` runs from the previous round to this one.
  virtual void drain(Sink& sink, TickRange round) = 0;
  // Before each snapshot, for a source that does not yield in every round. `now` is the latest round's time.
  virtual void catch_up(Sink&, Ticks /*now*/) {}
  // A capture that has ended is saved for the last time once every source has reached its end.
  virtual Ticks complete_until(Ticks now) const noexcept { return now; }
  // Just before that, to say why there are no records.
  virtual void explain_absence(Sink&) {}
  // The session is over, and one more round follows. It may wait for a few seconds.
  virtual void finish() {}

 protected:
  ~Source() = default;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
