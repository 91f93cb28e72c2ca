// Random numbers for sampling. <random> would add a second to every header-only build.
#pragma once

#include <stepprof/detail/base/types.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// This is Knuth's linear congruential generator. Its low bits are poor, so they are not used.
class Random {
 public:
  explicit Random(std::uint64_t seed) noexcept : state_(seed) {}

  // Returns a number in [0, end). `end` must be from 1 to 2^48.
  std::int64_t below(std::int64_t end) noexcept {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    return static_cast<std::int64_t>(state_ >> 16U) % end;
  }

 private:
  std::uint64_t state_;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
