// The records that a capture has kept. Chunks are only appended to, so the saver reads one while the collector fills
// the rest of it, and handing a capture over copies no record.
#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <stepprof/detail/recorder/records/source.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

inline constexpr std::size_t kChunkBytes = std::size_t{64} << 10U;
// A busy capture uses huge pages, because faulting in and freeing small ones would be its largest cost.
inline constexpr std::size_t kHugeChunkBytes = 2 * kHugePageBytes;

// Counts the bytes in a set of chunks, whoever holds them.
using ChunkMeter = std::atomic<std::size_t>;

// The bytes in use for each kind of capture. The last:N buffer counts both totals against its cap, so scheduled
// captures get memory first.
struct ChunkMeters {
  ChunkMeter windows{0};
  ChunkMeter rolling{0};
};

class ChunkWords {
 public:
  ChunkWords(ChunkMeter& meter, std::size_t bytes)
      : meter_(meter), bytes_(bytes), words_(static_cast<Word*>(os::Heap::allocate(bytes))) {
    meter_ += bytes_;
    // With every page touched, the heap's size is also what it adds to resident memory, so a leak can be told from it.
    constexpr std::size_t kWordsInPage = 4096 / sizeof(Word);
    for (std::size_t at = 0; at < bytes / sizeof(Word); at += kWordsInPage) words_[at] = 0;
  }
  ChunkWords(const ChunkWords&) = delete;
  ChunkWords& operator=(const ChunkWords&) = delete;
  ~ChunkWords() {
    os::Heap::deallocate(words_, bytes_);
    meter_ -= bytes_;
  }

  Word* data() const noexcept { return words_; }

 private:
  ChunkMeter& meter_;
  std::size_t bytes_;
  Word* words_;
};

// A chunk as it was at one moment.
struct Chunk {
  struct Run {
    SharedThread thread;  // Null for records that belong to no thread.
    std::size_t begin;
    std::size_t records = 0;
  };

  std::shared_ptr<ChunkWords> words;
  Vector<Run> runs;
  std::size_t used = 0;
  std::uint64_t records = 0;
  Ticks first_begin = ~Ticks{0};
  Ticks last_end = 0;
};

// Calls visit(run, begin, end).
template <class Visit>
void for_each_run(const Chunk& chunk, Visit&& visit) {
  for (std::size_t i = 0; i < chunk.runs.size(); ++i) {
    const std::size_t end = i + 1 < chunk.runs.size() ? chunk.runs[i + 1].begin : chunk.used;
    visit(chunk.runs[i], chunk.words->data() + chunk.runs[i].begin, chunk.words->data() + end);
  }
}

template <class Visit>
void for_each_run(const Vector<Chunk>& chunks, Visit&& visit) {
  for (const Chunk& chunk : chunks) for_each_run(chunk, visit);
}

template <class Visit>
void for_each_record(const Vector<Chunk>& chunks, Visit&& visit) {
  for_each_run(chunks,
               [&visit](const Chunk::Run&, const Word* begin, const Word* end) { for_each_record(begin, end, visit); });
}

// Consecutive whole records, which fill at most one block.
struct Batch {
  const Word* begin;
  const Word* end;
  std::uint64_t records = 0;
  Ticks first_begin = ~Ticks{0};
  Ticks last_end = 0;
};

// The commonest record has its own branch, so that the CPU can predict where the next one starts.
__attribute__((noinline)) inline Batch batch_of(const Word* begin, const Word* end) noexcept {
  Batch batch{begin, end};
  for (const Word* at = begin; at < end; at += kPlainScopeWords) {
    const RecordView record(at);
    ++batch.records;
    batch.first_begin = std::min(batch.first_begin, record.begin());
    batch.last_end = std::max(batch.last_end, record.end());
    if (STEPPROF_DETAIL_UNLIKELY(!record.is_plain())) at += record.size() - kPlainScopeWords;
  }
  return batch;
}

class ChunkLog {
 public:
  // Pass this as `max_records_in_chunk` if old chunks are never dropped. Chunks may then be huge.
  static constexpr std::uint64_t kAnyNumber = ~std::uint64_t{0};

  // It takes no more chunks once `meter` and `rival`, which may be null, have together reached `max_bytes`.
  ChunkLog(ChunkMeter& meter, const ChunkMeter* rival, std::size_t max_bytes,
           std::uint64_t max_records_in_chunk) noexcept
      : meter_(meter), rival_(rival), max_bytes_(max_bytes), max_records_in_chunk_(max_records_in_chunk) {}

  std::uint64_t size() const noexcept { return records_; }

  bool is_nearly_full() const noexcept { return meter_.load() > max_bytes_ / 8 * 7; }

  // This function and the next return false if there is no memory for the records.
  bool append(const SharedThread& thread, const Batch& run) {
    const auto size = static_cast<std::size_t>(run.end - run.begin);
    if (run.records > max_records_in_chunk_) return false;
    const bool continues =
        room_ >= size && newest_->runs.back().thread == thread && newest_->records < max_records_in_chunk_;
    if (!continues && !begin_run(thread, size)) return false;
    Chunk& chunk = *newest_;
    std::copy(run.begin, run.end, chunk.words->data() + chunk.used);
    room_ -= size;
    chunk.used += size;
    chunk.first_begin = std::min(chunk.first_begin, run.first_begin);
    chunk.last_end = std::max(chunk.last_end, run.last_end);
    chunk.records += run.records;
    chunk.runs.back().records += run.records;
    records_ += run.records;
    return true;
  }

  bool append(const SharedThread& thread, RecordView record) {
    return append(thread, {record.words(), record.words() + record.size(), 1, record.begin(), record.end()});
  }

  // Returns null unless there is a chunk besides the one that is being filled.
  const Chunk* oldest() const noexcept { return chunks_.size() > 1 ? &chunks_.front() : nullptr; }

  void forget_oldest() noexcept {
    records_ -= chunks_.front().records;
    chunks_.pop_front();
  }

  void forget_before(Ticks time) noexcept {
    while (oldest() != nullptr && oldest()->last_end < time) forget_oldest();
  }

  Vector<Chunk> chunks_between(Ticks from, Ticks to) const {
    Vector<Chunk> chunks;
    for (const Chunk& chunk : chunks_) {
      if (chunk.last_end >= from && chunk.first_begin <= to) chunks.push_back(chunk);
    }
    return chunks;
  }

 private:
  static constexpr std::size_t kChunkOverheadWords = 8;

  // Returns true if huge chunks are worthwhile. Near the cap they are not, because other logs need the unused room.
  bool is_flooded() const noexcept {
    return max_records_in_chunk_ == kAnyNumber && chunks_.size() * kChunkBytes >= kMebibyte &&
           meter_.load() + kHugeChunkBytes <= max_bytes_ / 2;
  }

  // Runs and threads cost memory too, here and in the saver, so that cost is taken out of the chunk's room.
  bool begin_run(const SharedThread& thread, std::size_t size) {
    const bool is_new_thread = thread != nullptr && thread->serial > newest_thread_;
    const std::size_t overhead = is_new_thread ? 64 : 8;
    if (room_ < size + overhead || newest_->records >= max_records_in_chunk_) {
      if (meter_.load() + (rival_ != nullptr ? rival_->load() : 0) + kChunkBytes > max_bytes_) return false;
      Chunk chunk;
      const std::size_t bytes = is_flooded() ? kHugeChunkBytes : kChunkBytes;
      chunk.words = shared<ChunkWords>(meter_, bytes);
      chunk.runs.reserve(1);
      newest_ = &chunks_.emplace_back(std::move(chunk));
      room_ = bytes / sizeof(Word) - kChunkOverheadWords;
    }
    newest_->runs.push_back({thread, newest_->used});
    room_ -= overhead;
    if (is_new_thread) newest_thread_ = thread->serial;
    return true;
  }

  ChunkMeter& meter_;
  const ChunkMeter* rival_;
  std::size_t max_bytes_;
  std::uint64_t max_records_in_chunk_;
  Deque<Chunk> chunks_;
  Chunk* newest_ = nullptr;
  std::size_t room_ = 0;  // The free words in newest_, or 0 while there is no chunk.
  std::uint64_t records_ = 0;
  std::uint64_t newest_thread_ = 0;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
