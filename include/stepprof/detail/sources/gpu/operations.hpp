// The records of calls and of work that GPU tracing yields, and how far they are known to be complete.
#pragma once

#include <cstddef>
#include <optional>
#include <stepprof/detail/analysis/gpu/gpu_calls.hpp>
#include <stepprof/detail/analysis/model/gpu_trace.hpp>
#include <stepprof/detail/front/allocation_record.hpp>
#include <stepprof/detail/recorder/records/source.hpp>

namespace stepprof::detail::gpu {
inline namespace STEPPROF_DETAIL_BACKEND {

// Describes one call on the host, or one kernel, copy or memset on a GPU. Only its first words() words are stored. An
// allocation or free on a device is also an Operation until the outbox converts it.
struct Operation {
  Operation() noexcept : is_call(false), is_valid(false), is_pageable(false) {}

  // These three are the header, begin and end with which every record starts, and by which a capture decides to keep
  // it. They bound the operation on the host's clock, because a GPU's clock may be far off.
  Word header = 0;
  Ticks launched_after = 0;
  Ticks arrived = 0;

  std::uint64_t stamp = 0;  // The start on the platform's clock.
  Ticks begin = 0;
  std::uint64_t duration = 0;     // This is on the platform's clock, until Reader converts it to ticks.
  std::uint32_t correlation = 0;  // A call and all the work that it launched share this id.
  std::uint32_t name = 0;         // A number from the Catalogue.
  std::uint32_t lane = 0;         // The thread of a call, or the stream of work.
  CallRole role = CallRole::kOther;
  WorkType work_type = WorkType::kKernel;
  std::uint8_t device = 0;
  bool is_call : 1;
  bool is_valid : 1;  // True for a call that succeeded, and for work that has usable times.
  bool is_pageable : 1;

  std::uint32_t graph_run = 0;  // Ties a graph's launch to its work; see GraphRuns.
  KernelShape shape;
  std::uint64_t bytes = 0;

  // The fields from here on are never stored. The first two are 0 for work that is not part of a graph.
  std::uint64_t graph_node = 0;
  std::uint32_t graph = 0;
  std::optional<PoolChange> memory_change;
  std::uint64_t address = 0;

  std::size_t words() const noexcept {
    if (!is_call) return offsetof(Operation, graph_node) / sizeof(Word);
    return offsetof(Operation, graph_run) / sizeof(Word) + (graph_run != 0 ? 1 : 0);
  }
};

// Holds what the tracer's thread passes to the collector's.
struct Delivery {
  Vector<Operation> records;
  std::uint64_t dropped = 0;  // Counts the operations dropped at stepprof's memory cap.
  std::uint64_t lost_by_platform = 0;
  Coverage coverage;        // All work launched in this range has been delivered.
  bool is_tracing = false;  // If false, no more deliveries will come.
  Findings failures;
  // Holds the ranges of earlier tracings. Tracing can end and restart between two drains, and a capture that closed in
  // that time still needs its own coverage.
  Vector<TickRange> earlier = {};

  Ticks traced_from() const noexcept { return earlier.empty() ? coverage.from : earlier.front().from; }
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::gpu
