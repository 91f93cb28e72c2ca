// A Timeline covers each step with tiles: intervals without gap or overlap that each say what the time was spent on.
// Every per-step figure, in any page or summary, is computed from one.
#pragma once

#include <array>
#include <stepprof/detail/analysis/model/intervals.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// Says what a part of a step was spent on. The host's timeline uses the first four, and kUnrecorded.
enum class Activity : std::uint8_t {
  kInput,
  kHostCompute,
  kWait,
  kAside,
  kDeviceCompute,
  kCollective,
  kDeviceCopy,
  kOutput,
  kLaunch,
  kQueued,      // The GPU is idle although work has been launched.
  kUnrecorded,  // A framework's profile shows no op on the host, so the time may have gone to anything.
};
inline constexpr std::size_t kActivityCount = 11;

struct ActivityNames {
  const char* key;   // The name in JSON.
  const char* text;  // The name in text.
};

inline constexpr ActivityNames kActivityNames[kActivityCount] = {
    {"input", "input"},
    {"host_compute", "host compute"},
    {"wait", "wait"},
    {"aside", "aside"},
    {"device_compute", "GPU compute"},
    {"collectives", "collectives"},
    {"device_to_device", "GPU to GPU"},
    {"output", "output"},
    {"launch", "launch"},
    {"queued", "queued"},
    {"unrecorded", "no recorded op"},
};

constexpr Activity activity_of(Kind kind) noexcept {
  constexpr Activity kByKind[kKindCount] = {Activity::kHostCompute, Activity::kInput, Activity::kWait,
                                            Activity::kAside};
  return kByKind[index_of(kind)];
}

template <class Number>
struct ByActivity {
  std::array<Number, kActivityCount> values{};

  Number& operator[](Activity activity) noexcept { return values[index_of(activity)]; }
  Number operator[](Activity activity) const noexcept { return values[index_of(activity)]; }
};

struct Tile {
  Nanos begin_ns = 0;
  Nanos end_ns = 0;
  Activity activity = Activity::kHostCompute;
  bool is_16_bit = false;
  bool gpu_is_idle = false;
  // True if the GPU is idle while the host waits for it. That is latency, not communication.
  bool in_gpu_wait = false;
};

struct StepFigures {
  std::size_t step = 0;  // An index into Trace::steps.
  Nanos begin_ns = 0;
  Nanos end_ns = 0;
  ByActivity<Nanos> spent;     // These times sum to the step's duration.
  std::size_t first_tile = 0;  // The step's tiles are [first_tile, end_tile) of Timeline::tiles.
  std::size_t end_tile = 0;

  Nanos duration_ns() const noexcept { return end_ns - begin_ns; }
  Nanos training_ns() const noexcept { return duration_ns() - spent[Activity::kAside]; }
};

struct Timeline {
  Vector<StepFigures> steps;
  Vector<Tile> tiles;

  void begin_step(std::size_t step, Nanos begin_ns) {
    steps.push_back({step, begin_ns, begin_ns, {}, tiles.size(), tiles.size()});
  }

  // Lengthens the latest step to `until_ns`, and covers the new part with a tile of the same kind as `tile`.
  __attribute__((noinline)) void extend(Nanos until_ns, Tile tile) {
    StepFigures& step = steps.back();
    if (until_ns <= step.end_ns) return;
    step.spent[tile.activity] += until_ns - step.end_ns;
    tile.begin_ns = step.end_ns;
    tile.end_ns = step.end_ns = until_ns;
    if (step.end_tile > step.first_tile && is_alike(tiles.back(), tile)) {
      tiles.back().end_ns = until_ns;
    } else {
      tiles.push_back(tile);
      step.end_tile = tiles.size();
    }
  }

  void extend(Nanos until_ns, Activity activity) { extend(until_ns, Tile{0, 0, activity}); }

  void remove_latest_step() {
    tiles.resize(steps.back().first_tile);
    steps.pop_back();
  }

 private:
  static bool is_alike(const Tile& a, const Tile& b) noexcept {
    return a.activity == b.activity && a.is_16_bit == b.is_16_bit && a.gpu_is_idle == b.gpu_is_idle &&
           a.in_gpu_wait == b.in_gpu_wait;
  }
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
