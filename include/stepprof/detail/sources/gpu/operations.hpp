// What the GPU side yields: plain records of calls and of work, and how far they are known to be complete.
#pragma once

#include <cstddef>
#include <optional>
#include <stepprof/detail/analysis/gpu/gpu_calls.hpp>
#include <stepprof/detail/analysis/model/gpu_trace.hpp>
#include <stepprof/detail/front/allocation_record.hpp>
#include <stepprof/detail/recorder/records/source.hpp>

namespace stepprof::detail::gpu {
inline namespace STEPPROF_DETAIL_BACKEND {

// One call on the host, or one kernel, copy or memset on a GPU. It is stored only as far as words() says.
// An allocation or a free on a device travels as one too, as far as the outbox.
struct Operation {
  Operation() noexcept : is_call(false), is_valid(false), is_pageable(false) {}

  // These three are the header, begin and end that every record starts with, by which a capture decides to keep it.
  // They bound it by the host's clock, because a GPU's may be far off.
  Word header = 0;
  Ticks launched_after = 0;
  Ticks arrived = 0;

  std::uint64_t stamp = 0;  // Its start on the platform's clock.
  Ticks begin = 0;
  std::uint64_t duration = 0;     // On the platform's clock, until the reader makes it ticks.
  std::uint32_t correlation = 0;  // The same for a call and all the work that it launched.
  std::uint32_t name = 0;         // Into the catalogue.
  std::uint32_t lane = 0;         // A call's thread, or the work's stream.
  CallRole role = CallRole::kOther;
  WorkType work_type = WorkType::kKernel;
  std::uint8_t device = 0;
  bool is_call : 1;
  bool is_valid : 1;  // A call that succeeded, or work that has usable times.
  bool is_pageable : 1;

  std::uint32_t graph_run = 0;  // Of a graph's launch and of its work: see GraphRuns.
  KernelShape shape;
  std::uint64_t bytes = 0;

  // Never stored. 0 for work that is no part of a graph.
  std::uint64_t graph_node = 0;
  std::uint32_t graph = 0;
  std::optional<PoolChange> memory_change;
  std::uint64_t address = 0;

  std::size_t words() const noexcept {
    if (!is_call) return offsetof(Operation, graph_node) / sizeof(Word);
    return offsetof(Operation, graph_run) / sizeof(Word) + (graph_run != 0 ? 1 : 0);
  }
};

struct Delivery {
  Vector<Operation> records;
  std::uint64_t dropped = 0;  // For stepprof's memory cap.
  std::uint64_t lost_by_platform = 0;
  Coverage coverage;        // Of what was launched.
  bool is_tracing = false;  // If not, no more will come.
  Findings failures;
  // Tracing can end and start again between two takes. A window that closed then still needs its own coverage.
  Vector<TickRange> earlier = {};

  Ticks traced_from() const noexcept { return earlier.empty() ? coverage.from : earlier.front().from; }
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::gpu
