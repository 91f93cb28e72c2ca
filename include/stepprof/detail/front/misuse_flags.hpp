// Mistakes that a recording thread can notice. It may not print, so it sets a bit, and the collector says the rest.
#pragma once

#include <stepprof/detail/base/types.hpp>

namespace stepprof::detail {

enum class Misuse : std::uint8_t {
  kStepsOnTwoThreads,
  kTooManyCounts,
  kTooManyNames,
  kUnbalancedPop,
  kPushedTooDeep,
  kUnknownKind,
  kLoopsMixed,
  kStepEndedElsewhere,
};

}  // namespace stepprof::detail
