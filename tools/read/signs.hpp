// The evidence that an op, a function or a compiled program gives about its part in training.
#pragma once

#include <cstdint>
#include <string_view>

namespace stepprof::detail::command {

// A set of the flags below.
using Signs = unsigned;

namespace sign {
inline constexpr Signs kFetch = 1U << 0U;       // It waits for a batch.
inline constexpr Signs kLayer = 1U << 1U;       // It runs a layer of a model, such as a matrix product.
inline constexpr Signs kGradient = 1U << 2U;    // It computes gradients.
inline constexpr Signs kUpdate = 1U << 3U;      // It is an optimizer's update of the weights.
inline constexpr Signs kArithmetic = 1U << 4U;  // It is arithmetic of the kind that a hand-written update consists of.
inline constexpr Signs kFused = 1U << 5U;       // It is compiled code, which may stand for many such ops.
inline constexpr Signs kCompile = 1U << 6U;     // It traces or compiles a function.
}  // namespace sign

// Returns what an event's name shows. Only names that the frameworks choose count, never those that a user chooses.
Signs signs_of_event(std::string_view name);

// Returns what a serialized XLA program shows. Each of its instructions keeps the name of the op that it came from.
Signs signs_of_program(std::string_view hlo_proto);

}  // namespace stepprof::detail::command
