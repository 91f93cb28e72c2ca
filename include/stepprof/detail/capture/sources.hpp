// What the program's threads write and a session reads. It lasts as long as the process, across all sessions.
#pragma once

#include <stepprof/detail/capture/counts.hpp>
#include <stepprof/detail/capture/settings.hpp>
#include <stepprof/detail/capture/threads.hpp>
#include <stepprof/detail/gpu/nvtx.hpp>
#include <stepprof/detail/gpu/tracer.hpp>
#include <stepprof/detail/record/timebase.hpp>

namespace stepprof::detail {

struct Sources {
  explicit Sources(Hub& shared_hub) : hub(shared_hub) {}

  void calibrate() noexcept {
    constexpr Nanos kInputJoinGap = 200 * kMicrosecond;
    timebase.calibrate();
    // Every input scope reads the hub, so it is written only when that matters.
    const Ticks gap = timebase.to_ticks(kInputJoinGap);
    const Ticks known = hub.input_join_gap.load(std::memory_order_relaxed);
    if (std::max(gap, known) - std::min(gap, known) > gap / 1000)
      hub.input_join_gap.store(gap, std::memory_order_relaxed);
  }

  // Steps have a pool of their own, so that no flood of scopes can crowd them out.
  BlockPool step_pool{os::reserve_memory(kMaxStepPoolBytes), kMaxStepPoolBytes};
  EventPools event_pools;
  RecordQueue steps{step_pool};
  Hub& hub;
  Timebase timebase;
  Threads threads{event_pools};
  Counts counts;
  gpu::Tracer gpu{timebase};
  nvtx::Emitter nvtx;
};

}  // namespace stepprof::detail
