// One host's events as rows of blocks: a lane for each thread and each GPU stream.
#pragma once

#include "read/runs/capture.hpp"

namespace stepprof::detail::command {

struct Block {
  Nanos begin_ns = 0;
  Nanos end_ns = 0;
  std::string_view name;  // Into the capture.
  Activity activity = Activity::kHostCompute;
  std::uint32_t events = 1;  // More where short neighbours were merged. The name is the first one's.
};

struct Lane {
  std::string name;
  std::vector<std::vector<Block>> rows;  // By depth. A row's blocks are in order, and do not overlap.
};

struct LaneLimits {
  std::size_t lanes;   // The least busy threads and streams are left out.
  std::size_t rows;    // Of a lane. What lies deeper is left out.
  std::size_t blocks;  // Short neighbours are merged until there are no more than these, or none can be.
};

struct Lanes {
  std::vector<Lane> lanes;  // The breakdown, the steps' thread and its CUDA calls, the streams, then other threads.
  std::size_t events_left_out = 0;
};

// The events that touch a window, uncut.
Lanes lanes_of(const Capture& capture, const Intervals& windows, const LaneLimits& limits);

}  // namespace stepprof::detail::command
