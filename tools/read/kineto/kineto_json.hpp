// Parses the JSON that PyTorch's profiler, Kineto, writes. It streams: only one event is in memory at a time.
#pragma once

#include <functional>
#include <map>
#include <stepprof/detail/analysis/model/gpu_trace.hpp>

#include "read/profile_file.hpp"

namespace stepprof::detail::command {

struct KinetoEvent {
  std::string phase;  // "X" for a span, "M" for a name.
  std::string category;
  std::string name;
  std::string process;  // A number or any text, as is the thread.
  std::string thread;
  std::string given_name;  // What an "M" event calls its thread.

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

// All that is not an event.
struct KinetoFacts {
  ProfileHeader header;
  std::map<std::uint32_t, DeviceProperties> devices;
  bool has_schema = false;
  bool has_event_list = false;
  bool was_cut_short = false;
};

// Stops early if `visit` returns false, or after about `most_bytes`. Throws BadFile if it is not JSON.
KinetoFacts parse_kineto(const ProfileFile& file, const std::function<bool(const KinetoEvent&)>& visit,
                         std::size_t most_bytes = SIZE_MAX);

}  // namespace stepprof::detail::command
