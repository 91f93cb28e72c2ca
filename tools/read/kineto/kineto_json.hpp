// Parses the JSON that PyTorch's profiler, Kineto, writes. It streams: only one event is in memory at a time.
#pragma once

#include <functional>
#include <map>
#include <stepprof/detail/analysis/model/gpu_trace.hpp>

#include "read/profile_file.hpp"

namespace stepprof::detail::command {

inline constexpr std::string_view kStepMarkerPrefix = "ProfilerStep#";

struct KinetoEvent {
  std::string phase;  // "X" for a span, "M" for a name.
  std::string category;
  std::string name;
  std::string process;  // The process and the thread are each named by a number or by any text.
  std::string thread;
  std::string given_name;  // The name that an "M" event gives to its thread.

  struct Numbers {
    std::optional<Nanos> begin_ns;
    std::optional<Nanos> duration_ns;
    std::optional<std::int64_t> correlation;
    std::uint32_t device = 0;
    std::uint32_t stream = 0;
    std::uint64_t bytes = 0;
    KernelShape shape;
  } numbers;
};

// What the parser has learnt about a trace, apart from its events.
struct KinetoFacts {
  ProfileHeader header;
  std::map<std::uint32_t, DeviceProperties> devices;
  bool has_schema = false;
  bool has_event_list = false;
  bool is_from_autograd_profiler = false;  // True for the format that PyTorch wrote before Kineto.
  bool was_cut_short = false;
  std::uint64_t mended_events = 0;  // The events that were not valid JSON. The trace's header or end counts as one.
};

// Calls `visit` for each event. Stops early if that returns false, or after about `most_bytes`. It mends the invalid
// JSON that Kineto is known to write, and throws BadFile for other damage.
KinetoFacts parse_kineto(const ProfileFile& file, const std::function<bool(const KinetoEvent&)>& visit,
                         std::size_t most_bytes = SIZE_MAX);

}  // namespace stepprof::detail::command
