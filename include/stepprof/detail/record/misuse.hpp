// Mistakes that a recording thread can notice. It may not print, so it sets a bit, and the collector says the rest.
#pragma once

#include <stepprof/detail/base.hpp>

namespace stepprof::detail {

enum class Misuse : std::uint8_t { kStepsOnTwoThreads, kTooManyCounts, kTooManyNames, kUnbalancedPop, kPushedTooDeep };

constexpr const char* text_of(Misuse misuse) noexcept {
  switch (misuse) {
    case Misuse::kStepsOnTwoThreads:
      return "steps were marked on two threads at once. Those of the first are the steps, and the others are shown as "
             "plain scopes. Mark steps on one thread only.";
    case Misuse::kTooManyCounts:
      return "STEPPROF_COUNT has more than 32 names, and the later ones are ignored. Use STEPPROF_VALUE for those.";
    case Misuse::kTooManyNames:
      return "stepprof_count() and stepprof_value() have more than 256 names, and the later ones are ignored. Use "
             "fewer names.";
    case Misuse::kUnbalancedPop:
      return "stepprof_pop() was called with no scope open, and is ignored. Give each stepprof_push() one pop, on its "
             "thread.";
    default:
      return "stepprof_push() nests more than 256 deep, and the deeper scopes are dropped. Look for a missing "
             "stepprof_pop().";
  }
}

}  // namespace stepprof::detail
