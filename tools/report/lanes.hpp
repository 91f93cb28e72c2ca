// One step as rows of blocks, few enough to draw however many events it has.
#pragma once

#include "read/capture.hpp"

namespace stepprof::detail::command {

struct Block {
  Nanos begin_ns = 0;  // Clipped to the step.
  Nanos end_ns = 0;
  std::string_view name;  // Into the capture.
  Activity activity = Activity::kHostCompute;
  std::uint32_t events = 1;  // More where neighbours were each too short to draw. The name is the first one's.
};

struct Lane {
  std::string name;
  std::vector<std::vector<Block>> rows;  // By depth.
};

struct StepPicture {
  Stretch window;
  std::vector<Lane>
      lanes;  // The breakdown, the step's thread and its calls, then the busiest streams and other threads.
  std::size_t lanes_left_out = 0;
};

// `position` is into the overview's steps.
StepPicture picture_of(const Capture& capture, std::size_t position);

}  // namespace stepprof::detail::command
