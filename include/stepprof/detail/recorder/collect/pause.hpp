// How long the collector sleeps between two rounds.
#pragma once

#include <algorithm>
#include <stepprof/detail/base/types.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// A session starts with this one, as it may start with a flood.
inline constexpr Nanos kShortestPause = kMillisecond;

// `words` came during the last pause. With few, waking up is all that a round costs, so quiet jobs get fewer rounds. A
// flood gets more: its threads then reuse a few blocks that are in cache, and do not have to fault new ones in.
inline Nanos next_pause(Nanos last_ns, std::int64_t words) noexcept {
  constexpr std::int64_t kWordsInQuietRound = 4096;
  constexpr std::int64_t kWordsInFullRound = 3 << 16;
  if (words <= kWordsInQuietRound) return std::min(2 * last_ns, 40 * kMillisecond);
  return std::clamp(last_ns * kWordsInFullRound / words, kShortestPause, std::min(2 * last_ns, 10 * kMillisecond));
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
