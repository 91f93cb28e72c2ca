// The verdicts on what holds a step back, and their names. docs/findings.md and docs/cuda.md define them.
#pragma once

#include <stepprof/detail/base/types.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

enum class Verdict : std::uint8_t {
  kUnknown,
  kComputeBound,
  kInputBound,
  // These are given only to steps that ran on the host.
  kWaitBound,
  kBlocked,
  kTooManyThreads,
  kBusyNeighbour,
  kCpuLimited,
  kWaitingForCore,
  kPossiblySpinning,
  // These are given only to steps that ran on a GPU.
  kCommunicationBound,
  kLaunchBound,
  kOutputBound,
  kQueueBound,
};

// Returns the verdict as text and JSON spell it. Users' scripts match on these names.
constexpr const char* verdict_name(Verdict verdict) noexcept {
  switch (verdict) {
    case Verdict::kComputeBound:
      return "compute-bound";
    case Verdict::kInputBound:
      return "input-bound";
    case Verdict::kWaitBound:
      return "wait-bound";
    case Verdict::kBlocked:
      return "blocked";
    case Verdict::kTooManyThreads:
      return "too many threads";
    case Verdict::kBusyNeighbour:
      return "busy neighbour";
    case Verdict::kCpuLimited:
      return "CPU-limited";
    case Verdict::kWaitingForCore:
      return "waiting for a core";
    case Verdict::kPossiblySpinning:
      return "running, possibly spinning";
    case Verdict::kCommunicationBound:
      return "communication-bound";
    case Verdict::kLaunchBound:
      return "launch-bound";
    case Verdict::kOutputBound:
      return "output-bound";
    case Verdict::kQueueBound:
      return "queue-bound";
    case Verdict::kUnknown:
      break;
  }
  return "unknown";
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
