#include "report/lanes.hpp"

namespace stepprof::detail::command {
namespace {

constexpr Nanos kBlocksInRow = 250;
constexpr std::size_t kDepthOfStepThread = 6;
constexpr std::size_t kDepthOfOtherThread = 2;
constexpr std::size_t kMaxStreams = 4;
constexpr std::size_t kMaxOtherThreads = 3;

class LaneBuilder {
 public:
  LaneBuilder(std::string name, Stretch window)
      : lane_{std::move(name), {}},
        window_(window),
        shortest_ns_((window.end_ns - window.begin_ns) / kBlocksInRow + 1) {}

  // Each row's blocks come in order of time.
  void add(std::size_t depth, Block block) {
    if (depth >= lane_.rows.size()) lane_.rows.resize(depth + 1);
    std::vector<Block>& row = lane_.rows[depth];
    block.begin_ns = std::max(block.begin_ns, row.empty() ? window_.begin_ns : row.back().end_ns);
    block.end_ns = std::min(block.end_ns, window_.end_ns);
    if (block.end_ns <= block.begin_ns) return;
    if (depth == 0) busy_ns_ += block.end_ns - block.begin_ns;
    if (!row.empty() && is_short(block) && (is_short(row.back()) || row.back().events > 1) &&
        block.begin_ns - row.back().end_ns < shortest_ns_ &&
        (block.activity == row.back().activity || is_short(row.back()))) {
      row.back().end_ns = block.end_ns;
      ++row.back().events;
    } else {
      row.push_back(block);
    }
  }

  Nanos busy_ns() const noexcept { return busy_ns_; }
  Lane take() { return std::move(lane_); }

 private:
  bool is_short(const Block& block) const noexcept { return block.end_ns - block.begin_ns < shortest_ns_; }

  Lane lane_;
  Stretch window_;
  Nanos shortest_ns_;
  Nanos busy_ns_ = 0;
};

// Tiles that differ only in their precision are drawn as one.
LaneBuilder breakdown_lane(const Timeline& timeline, const StepFigures& step) {
  LaneBuilder lane("breakdown", {step.begin_ns, step.end_ns});
  Nanos begin_ns = step.begin_ns;
  for (std::size_t i = step.first_tile; i < step.end_tile; ++i) {
    const Tile& tile = timeline.tiles[i];
    const Tile* next = i + 1 < step.end_tile ? &tile + 1 : nullptr;
    if (next != nullptr && next->activity == tile.activity && next->gpu_is_idle == tile.gpu_is_idle) continue;
    const char* name = tile.gpu_is_idle ? "GPU idle" : kActivityNames[index_of(tile.activity)].text;
    lane.add(0, {std::exchange(begin_ns, tile.end_ns), tile.end_ns, name, tile.activity});
  }
  return lane;
}

LaneBuilder calls_lane(const GpuTrace& gpu, std::uint32_t thread, Stretch window) {
  LaneBuilder lane("CUDA calls", window);
  for (const ApiCall& call : gpu.calls) {
    if (call.thread != thread || call.type == CallType::kOther) continue;
    const Activity activity = call.type == CallType::kWait ? Activity::kWait : Activity::kLaunch;
    lane.add(0, {call.begin_ns, call.end_ns, gpu.names[call.name], activity});
  }
  return lane;
}

LaneBuilder thread_lane(const Trace& trace, const Thread& thread, Stretch window, std::size_t max_depth) {
  LaneBuilder lane(thread.name, window);
  std::vector<Block> open;
  for (const Event& event : thread.events) {
    if (event.begin_ns >= window.end_ns) break;
    const ScopeSite& site = trace.sites[event.site];
    // What surrounds the whole step says nothing about it, and would use up the depth.
    const bool surrounds = event.begin_ns < window.begin_ns && event.end_ns > window.end_ns;
    if (event.end_ns <= window.begin_ns || site.is_step || (surrounds && site.kind == Kind::kCompute)) continue;
    while (!open.empty() && open.back().end_ns <= event.begin_ns) open.pop_back();
    const Activity inherited = open.empty() ? Activity::kHostCompute : open.back().activity;
    open.push_back(
        {event.begin_ns, event.end_ns, site.name, site.kind == Kind::kCompute ? inherited : activity_of(site.kind)});
    if (open.size() <= max_depth) lane.add(open.size() - 1, open.back());
  }
  return lane;
}

std::vector<LaneBuilder> stream_lanes(const Capture& capture, Stretch window) {
  std::vector<LaneBuilder> lanes;
  for (const Device& device : capture.trace.gpu.devices) {
    std::map<std::uint32_t, std::size_t> places;
    for (const GpuWork& work : device.work) {
      if (window.overlap(work.begin_ns, work.end_ns) == 0) continue;
      const auto [place, is_new] = places.try_emplace(work.stream, lanes.size());
      if (is_new)
        lanes.emplace_back("GPU " + std::to_string(device.id) + " stream " + std::to_string(work.stream), window);
      lanes[place->second].add(0, {work.begin_ns, work.end_ns, capture.trace.gpu.names[work.name],
                                   activity_of(work, capture.analysis.launches.origin_of(work))});
    }
  }
  return lanes;
}

void add_busiest(std::vector<LaneBuilder> lanes, std::size_t most, StepPicture& picture) {
  std::stable_sort(lanes.begin(), lanes.end(), [](const auto& a, const auto& b) { return a.busy_ns() > b.busy_ns(); });
  for (std::size_t i = 0; i < lanes.size() && lanes[i].busy_ns() > 0; ++i) {
    if (i < most) {
      picture.lanes.push_back(lanes[i].take());
    } else {
      ++picture.lanes_left_out;
    }
  }
}

}  // namespace

StepPicture picture_of(const Capture& capture, std::size_t position) {
  const Trace& trace = capture.trace;
  const Timeline& timeline = capture.analysis.overview();
  const StepFigures& step = timeline.steps[position];
  StepPicture picture{{step.begin_ns, step.end_ns}, {}};

  picture.lanes.push_back(breakdown_lane(timeline, step).take());
  const std::uint32_t own = trace.steps[step.step].thread;
  add_busiest({thread_lane(trace, trace.threads[own], picture.window, kDepthOfStepThread)}, 1, picture);
  // Other producers put the calls among the thread's own events.
  if (capture.is_own) add_busiest({calls_lane(trace.gpu, own, picture.window)}, 1, picture);
  add_busiest(stream_lanes(capture, picture.window), kMaxStreams, picture);
  std::vector<LaneBuilder> others;
  for (std::uint32_t thread = 0; thread < trace.threads.size(); ++thread) {
    if (thread != own) others.push_back(thread_lane(trace, trace.threads[thread], picture.window, kDepthOfOtherThread));
  }
  add_busiest(std::move(others), kMaxOtherThreads, picture);
  return picture;
}

}  // namespace stepprof::detail::command
