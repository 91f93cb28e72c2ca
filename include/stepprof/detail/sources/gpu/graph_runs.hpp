// Numbers the launches of graphs, and the runs of their work, in the order in which each happens, so that the nth run
// can be tied to the nth launch. Correlation ids should do that, but before CUPTI 13.1 Update 1 they can be wrong.
#pragma once

#include <stepprof/detail/sources/gpu/operations.hpp>

namespace stepprof::detail::gpu {
inline namespace STEPPROF_DETAIL_BACKEND {

class GraphRuns {
 public:
  // Both functions must be given operations in order of time, and count from 1.
  std::uint32_t number_launch(const Operation& call) noexcept {
    // A runtime call and the driver call inside it are one launch.
    const bool is_nested = launches_ > 0 && call.correlation == latest_.correlation && call.lane == latest_.lane &&
                           call.begin < latest_.begin + latest_.duration && latest_.begin < call.begin + call.duration;
    latest_ = call;
    return is_nested ? launches_ : ++launches_;
  }

  // A node that appears again marks the start of its graph's next run.
  std::uint32_t number_work(const Operation& work) {
    // A program may create any number of graphs. Forgetting them can miscount only the runs that are under way.
    constexpr std::size_t kMaxNodes = std::size_t{1} << 17U;
    if (run_of_node_.size() >= kMaxNodes) {
      run_of_node_.clear();
      run_of_graph_.clear();
    }
    const auto node = static_cast<std::uint32_t>(work.graph_node ^ work.graph_node >> 32U);
    std::uint64_t& of_graph = run_of_graph_[work.graph];
    std::uint64_t& of_node = run_of_node_[std::uint64_t{work.graph} << 32U | node];
    if (of_node == of_graph) of_graph = ++runs_;
    of_node = of_graph;
    return static_cast<std::uint32_t>(of_node);
  }

 private:
  Operation latest_;
  std::uint32_t launches_ = 0;
  std::uint32_t runs_ = 0;
  // These hold the latest run of each graph and of each node.
  Map<std::uint64_t, std::uint64_t> run_of_graph_;
  Map<std::uint64_t, std::uint64_t> run_of_node_;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::gpu
