// What the names in other producers' profiles say. docs/command.md lists the words that users can rely on.
#pragma once

#include <stepprof/detail/analysis/model/gpu_trace.hpp>
#include <string>
#include <string_view>

namespace stepprof::detail::command {

// Whether a name, split at all but letters, has one of these words in any letter case.
bool has_word(std::string_view name, std::initializer_list<std::string_view> words);

// Returns true if XProf counts a host event of this name as waiting for input.
bool is_input_name(std::string_view name);
// A framework's own wait for a batch, or a user's annotation such as "load batch".
bool means_input(std::string_view name);
bool means_evaluation(std::string_view name);
bool means_checkpoint(std::string_view name);

// Keras runs training and validation batches through functions of the same name.
bool is_keras_batch(std::string_view name);
bool is_optimizer_step(std::string_view name);
bool is_jax_call(std::string_view name);
bool is_python_frame(std::string_view name);
bool is_xla_collective(std::string_view name);

// What "PjitFunction(train_step)" and "jit_train_step(12)" have in common.
std::string program_of_call(std::string_view call);
std::string program_of_module(std::string_view module);

// What all work of this name shares.
GpuWork kernel_named(std::string_view name);
GpuWork copy_named(std::string_view name);

}  // namespace stepprof::detail::command
