#include "read/vocabulary.hpp"

#include <stepprof/detail/analysis/gpu/kernels.hpp>
#include <stepprof/detail/base/parsing.hpp>
#include <stepprof/detail/xplane/names.hpp>

#include "support/strings.hpp"

namespace stepprof::detail::command {
namespace {

std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words(1);
  for (const char c : lower_case(name)) {
    if (is_letter(c)) {
      words.back() += c;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

std::string letters_and_digits(std::string_view text) {
  std::string kept;
  std::copy_if(text.begin(), text.end(), std::back_inserter(kept), [](char c) { return is_letter(c) || is_digit(c); });
  return kept;
}

}  // namespace

bool has_word(std::string_view name, std::initializer_list<std::string_view> words) {
  const std::vector<std::string> found = words_of(name);
  return std::find_first_of(found.begin(), found.end(), words.begin(), words.end()) != found.end();
}

bool is_input_name(std::string_view name) { return starts_with(name, xplane::kHostInputTile); }

bool means_input(std::string_view name) {
  if (starts_with_any(name, {xplane::kHostInputTile, "enumerate(DataLoader)", "enumerate(DataPipe)"})) return true;
  // Every word must fit, because the frameworks' own events have names such as "Handle inputs" and "batch_norm".
  constexpr std::string_view kFitting[] = {"batch", "batches", "data", "dataset",    "fetch",      "for",  "get",
                                           "input", "iter",    "load", "loader",     "loading",    "next", "pipeline",
                                           "read",  "the",     "wait", "dataloader", "dataloading"};
  const std::vector<std::string> words = words_of(name);
  const auto fits = [&kFitting](const std::string& word) {
    return std::find(std::begin(kFitting), std::end(kFitting), word) != std::end(kFitting);
  };
  if (contains(name, ":") || is_python_frame(name) || !std::all_of(words.begin(), words.end(), fits)) return false;
  return has_word(name, {"data", "dataloader", "dataloading", "input", "load", "loader", "loading"}) ||
         (words.size() > 1 && has_word(name, {"batch", "batches"}));
}

bool means_evaluation(std::string_view name) {
  return has_word(name,
                  {"eval", "evaluate", "evaluation", "val", "valid", "validate", "validation", "test", "predict"});
}

// "savev" is the word in TensorFlow's op SaveV2.
bool means_checkpoint(std::string_view name) { return has_word(name, {"checkpoint", "ckpt", "save", "savev"}); }

bool is_keras_batch(std::string_view name) { return name == "one_step_on_data" || name == "multi_step_on_iterator"; }

bool is_optimizer_step(std::string_view name) { return starts_with(name, "Optimizer.step#"); }

bool is_jax_call(std::string_view name) {
  return starts_with_any(name, {"PjitFunction(", "JaxCompiledFunction(", "JaxPmapFunction("});
}

// "$train.py:12 main" from TensorFlow and JAX; "train.py(12): main" and "<built-in function sleep>" from PyTorch.
bool is_python_frame(std::string_view name) {
  return starts_with_any(name, {"$", "<built-in"}) || contains(name, ".py(");
}

bool is_xla_collective(std::string_view name) {
  return starts_with_any(name, {"all-reduce", "all-gather", "all-to-all", "reduce-scatter", "collective-permute",
                                "all_gather", "all_to_all", "reduce_scatter", "psum", "ppermute"});
}

std::string program_of_call(std::string_view call) {
  take_until(call, '(');
  return letters_and_digits(call);
}

std::string program_of_module(std::string_view module) {
  take_until(module, '_');
  return letters_and_digits(take_until(module, '('));
}

GpuWork kernel_named(std::string_view name) {
  GpuWork work;
  work.type = is_collective_name(name) ? WorkType::kCollective : WorkType::kKernel;
  work.is_16_bit = is_16_bit_name(name);
  return work;
}

// Each producer spells the direction in its own way.
GpuWork copy_named(std::string_view name) {
  const std::string lower = lower_case(name);
  GpuWork work;
  work.type = contains_any(lower, {"memset", "fill"}) ? WorkType::kMemset : WorkType::kCopyOnDevice;
  work.is_pageable = contains(lower, "pageable");
  if (contains_any(lower, {"htod", "h2d", "hosttodevice"})) work.type = WorkType::kCopyToDevice;
  if (contains_any(lower, {"dtoh", "htoh", "d2h", "devicetohost"})) work.type = WorkType::kCopyToHost;
  return work;
}

}  // namespace stepprof::detail::command
