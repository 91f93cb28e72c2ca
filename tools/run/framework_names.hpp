// The names that PyTorch and JAX give their ranges, which carry arguments that differ from one call to the next.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <stepprof/detail/base/parsing.hpp>
#include <string_view>

namespace stepprof::detail::run {

struct BareName {
  std::string_view text;
  std::optional<std::int64_t> step_number{};
  // True for one of the many operators that a framework runs in each step, or while it compiles.
  bool is_operator = false;
};

// Returns the key's value in "key=value,key=value", or empty text.
inline std::string_view value_in(std::string_view arguments, std::string_view key) {
  while (!arguments.empty()) {
    std::string_view pair = take_until(arguments, ',');
    if (take_until(pair, '=') == key) return pair;
  }
  return {};
}

// XLA writes "XlaModule:#hlo_module=jit_train_step,program_id=7#", and "train#step_num=5#".
inline BareName bare_xla_name(std::string_view head, std::string_view arguments) {
  const std::string_view module = head == "XlaModule" ? value_in(arguments, "hlo_module") : "";
  if (!module.empty()) return {module};
  const std::string_view operation = head == "Thunk" ? value_in(arguments, "hlo_op") : "";
  if (!operation.empty()) return {operation, {}, true};
  return {head, parse_whole_number(value_in(arguments, "step_num")), starts_with(head, "Xla") || head == "Thunk"};
}

// Returns true for names such as "aten::linear" and "AddmmBackward0".
inline bool is_framework_operator(std::string_view name) {
  for (const std::string_view prefix : {"aten::", "autograd::", "torch::autograd::", "c10d::", "nccl:", "XlaCompile",
                                        "XlaAutotuner", "record_param_comms"}) {
    if (starts_with(name, prefix)) return true;
  }
  constexpr std::string_view kBackward = "Backward";
  return name.size() > kBackward.size() + 1 && is_digit(name.back()) &&
         name.substr(name.size() - kBackward.size() - 1, kBackward.size()) == kBackward;
}

inline BareName bare_name(std::string_view name) {
  const std::size_t hash = name.find('#');
  if (hash != 0 && hash != std::string_view::npos && name.back() == '#' && contains(name.substr(hash), "=")) {
    return bare_xla_name(name.substr(0, name[hash - 1] == ':' ? hash - 1 : hash),
                         name.substr(hash + 1, name.size() - hash - 2));
  }
  // emit_nvtx writes "aten::linear, seq = 3, op_id = 9, sizes = [[8, 4]]", with any of the parts left out.
  for (std::size_t at = name.find(", "); at != std::string_view::npos; at = name.find(", ", at + 1)) {
    for (const std::string_view key : {"seq = ", "seq=", "stashed seq", "op_id = ", "sizes = ", "input_op_ids = "}) {
      if (starts_with(name.substr(at + 2), key))
        return {name.substr(0, at), {}, is_framework_operator(name.substr(0, at))};
    }
  }
  return {name, {}, is_framework_operator(name)};
}

// Returns true for PyTorch's range around each fetch of a batch.
inline bool is_data_loader(std::string_view name) noexcept { return starts_with(name, "enumerate(DataLoader)#"); }

}  // namespace stepprof::detail::run
