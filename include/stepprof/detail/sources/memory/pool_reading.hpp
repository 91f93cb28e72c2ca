// What the collector's thread has read of a pool, as a record.
#pragma once

#include <stepprof/detail/front/allocation_accounts.hpp>

namespace stepprof::detail::memory {
inline namespace STEPPROF_DETAIL_BACKEND {

// Stands for resident memory, in place of a pool's number.
inline constexpr std::uint32_t kResident = Pools::kMaxPools;

inline constexpr std::int64_t kUnknownBytes = -1;

struct PoolReading {
  Word header;
  Ticks begin;  // The time of the previous reading.
  Ticks at;
  std::uint32_t pool;
  std::uint32_t peak_thread;  // The system's id of the thread that reached the peak, or 0.
  std::int64_t bytes;
  std::int64_t own_bytes;   // The part of `bytes` that is stepprof's, or kUnknownBytes.
  std::int64_t peak_bytes;  // The highest level between the two readings, or 0 if it is unknown.
  Ticks peak_at;            // The time of the peak, or 0 if it is unknown.
  std::int64_t job_peak_bytes;
};

inline constexpr std::size_t kPoolReadingWords = sizeof(PoolReading) / sizeof(Word);

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::memory
