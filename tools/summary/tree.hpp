// Prints a mean step as a tree of scopes, with the sampled functions under them.
#pragma once

#include "read/runs/capture.hpp"
#include "summary/call_tree.hpp"

namespace stepprof::detail::command {

// Returns the tree of the same steps that the summary's table of scopes is taken from.
CallTree mean_step_tree(const Capture& capture);

// Returns the roots: the step first, and then the other threads, the busiest first.
std::vector<std::uint32_t> roots_of(const CallTree& tree);

// Returns what a node is called in the text, the flame graph and the folded stacks.
std::string node_name(const CallNode& node);

// Returns a note that says where the estimates come from, or why there are none.
std::string tree_remark(const Capture& capture);

std::string tree_text(const Capture& capture);

}  // namespace stepprof::detail::command
