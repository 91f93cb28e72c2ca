// The caps on memory, events and disk, and each part's share of them.
#pragma once

#include <algorithm>
#include <stepprof/detail/front/options.hpp>
#include <stepprof/detail/recorder/config/plan.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// How STEPPROF_MAX_MB is shared out. The half that is not named here is the saver's working memory.
struct Limits {
  // The memory for thread stacks, code and buffers, which does not depend on the cap.
  static constexpr std::size_t kFixedMebibytes = 6;

  std::uint64_t events = static_cast<std::uint64_t>(Options().max_events);
  std::size_t mebibytes = static_cast<std::size_t>(Options().max_mb);

  std::size_t event_pool_bytes() const noexcept { return mebibytes * kMebibyte / 16 * 3; }
  std::size_t step_pool_bytes() const noexcept { return mebibytes * kMebibyte / 16; }
  std::size_t capture_bytes() const noexcept {
    return (mebibytes - std::min(kFixedMebibytes, mebibytes / 2)) * kMebibyte / 4;
  }
  std::size_t gpu_inbox_bytes() const noexcept { return mebibytes * kMebibyte / 16; }
  std::size_t distinct_names() const noexcept { return mebibytes * 128; }
  std::int64_t steps() const noexcept { return std::min(kMaxCaptureSteps, static_cast<std::int64_t>(mebibytes) * 400); }
  std::uint64_t disk_bytes() const noexcept { return std::uint64_t{8} * mebibytes * kMebibyte; }
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
