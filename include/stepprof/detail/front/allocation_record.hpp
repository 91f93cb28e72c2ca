// The record of one change of a pool's level.
//
//   header  time  time  address  size, pool and change  the pool's total afterwards
#pragma once

#include <stepprof/detail/front/record.hpp>

namespace stepprof::detail {

enum class PoolChange : std::uint8_t { kAllocation, kFree, kLevel };

STEPPROF_DETAIL_LOCAL inline constexpr std::size_t kAllocationWords = 6;

// `pool` must be less than 64.
STEPPROF_DETAIL_HOT void write_allocation(Word* record, Ticks at, std::size_t pool, PoolChange change,
                                          std::uint64_t address, std::int64_t bytes, std::int64_t total) noexcept {
  constexpr Word kHeader = record_header(RecordType::kAllocation, Kind::kCompute, kAllocationWords);
  record[0] = kHeader;
  record[1] = record[2] = at;
  record[3] = address;
  record[4] = static_cast<Word>(bytes) << 8U | pool << 2U | index_of(change);
  record[5] = static_cast<Word>(total);
}

class AllocationView {
 public:
  STEPPROF_DETAIL_HOT explicit AllocationView(const Word* words) noexcept : words_(words) {}

  STEPPROF_DETAIL_HOT Ticks at() const noexcept { return words_[2]; }
  STEPPROF_DETAIL_HOT std::uint64_t address() const noexcept { return words_[3]; }
  STEPPROF_DETAIL_HOT std::int64_t bytes() const noexcept { return static_cast<std::int64_t>(words_[4] >> 8U); }
  STEPPROF_DETAIL_HOT std::size_t pool() const noexcept { return words_[4] >> 2U & 63U; }
  STEPPROF_DETAIL_HOT PoolChange change() const noexcept { return static_cast<PoolChange>(words_[4] & 3U); }
  STEPPROF_DETAIL_HOT std::int64_t total() const noexcept { return static_cast<std::int64_t>(words_[5]); }

 private:
  const Word* words_;
};

}  // namespace stepprof::detail
