// Which launches still await their kernels. It tells that a step's records are whole without waiting for the GPU.
#pragma once

#include <algorithm>
#include <stepprof/detail/sources/gpu/operations.hpp>

namespace stepprof::detail::gpu {
inline namespace STEPPROF_DETAIL_BACKEND {

class PendingLaunches {
 public:
  // Takes every call, in order of time, to know which threads are capturing a stream into a graph.
  void follow_captures(const Operation& call) {
    if (call.role == CallRole::kBeginCapture && call.is_valid && !is_captured(call))
      capturing_threads_.push_back(call.lane);
    if (call.role == CallRole::kEndCapture)
      capturing_threads_.erase(std::remove_if(capturing_threads_.begin(), capturing_threads_.end(),
                                              [&call](std::uint32_t thread) { return thread == call.lane; }),
                               capturing_threads_.end());
  }

  // A launch during a stream capture runs none: it only adds a node to the graph.
  bool runs_kernels(const Operation& call) const {
    return call.is_valid && launches_kernels(call.role) && !is_captured(call);
  }

  void await(const Operation& launch) {
    // An id that an earlier launch of a graph had too says nothing about this one.
    const bool has_own_id = launch.graph_run == 0 || launch.correlation != last_graph_id_;
    if (launch.graph_run != 0) last_graph_id_ = launch.correlation;
    awaited_.push_back({has_own_id ? launch.correlation : 0, launch.graph_run, launch.begin});
  }

  void add_work(const Operation& work) {
    if (finished_.empty()) finished_ = Vector<std::uint32_t>(kRemembered);
    finished_[work.correlation % kRemembered] = work.correlation;
    finished_graph_runs_ = std::max(finished_graph_runs_, work.graph_run);
  }

  // Stops awaiting the launches whose work has come, and those before `expired_before`, whose work is no longer
  // expected.
  void remove_finished(Ticks expired_before) {
    const auto is_over = [&](const Launch& launch) {
      return launch.at < expired_before || (launch.graph_run != 0 && launch.graph_run <= finished_graph_runs_) ||
             (launch.id != 0 && !finished_.empty() && finished_[launch.id % kRemembered] == launch.id);
    };
    awaited_.erase(std::remove_if(awaited_.begin(), awaited_.end(), is_over), awaited_.end());
  }

  // The latest possible time if none is awaited.
  Ticks earliest_awaited() const noexcept {
    Ticks earliest = ~Ticks{0};
    for (const Launch& launch : awaited_) earliest = std::min(earliest, launch.at);
    return earliest;
  }

 private:
  // Work can arrive before its launch. Correlation ids count up, so the latest ones never share a place.
  static constexpr std::size_t kRemembered = std::size_t{1} << 18U;

  struct Launch {
    std::uint32_t id;
    std::uint32_t graph_run;
    Ticks at;
  };

  bool is_captured(const Operation& call) const {
    return std::any_of(capturing_threads_.begin(), capturing_threads_.end(),
                       [&call](std::uint32_t thread) { return thread == call.lane; });
  }

  Vector<Launch> awaited_;
  Vector<std::uint32_t> finished_;
  Vector<std::uint32_t> capturing_threads_;
  std::uint32_t last_graph_id_ = 0;
  std::uint32_t finished_graph_runs_ = 0;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::gpu
