// One rank's capture as plain data. All text is valid UTF-8, and all times are on one time line.
#pragma once

#include <algorithm>
#include <optional>
#include <stepprof/detail/analysis/model/finding.hpp>
#include <stepprof/detail/analysis/model/gpu_trace.hpp>
#include <stepprof/detail/analysis/model/memory.hpp>
#include <stepprof/detail/analysis/model/samples.hpp>
#include <stepprof/detail/analysis/model/thread_time.hpp>
#include <string_view>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

struct ScopeSite {
  String name;
  String source;  // "file:line", or empty.
  Kind kind = Kind::kCompute;
  bool is_step = false;  // A step marker that is shown as a plain scope.
};

struct Argument {
  enum class Type : std::uint8_t { kSigned, kUnsigned, kDouble, kBool, kText };

  std::uint64_t bits = 0;  // The number, or the text's offset in Trace::argument_text.
  std::uint32_t key = 0;   // Into Trace::argument_keys.
  std::uint16_t text_size = 0;
  Type type = Type::kSigned;
};

// Packed, because a save is mostly passes over these.
struct Event {
  Event() noexcept : Event(0, 0, 0) {}
  Event(Nanos from, Nanos to, std::uint32_t of_site) noexcept
      : begin_ns(from),
        end_ns(to),
        site(of_site),
        first_argument(0),
        argument_count(0),
        began_earlier(false),
        unfinished(false) {}

  // The largest STEPPROF_MAX_MB has room for a third of the arguments that the index can reach.
  void set_arguments(std::size_t first, std::size_t count) noexcept {
    first_argument = first & 0x7ffffffU;
    argument_count = count & 7U;
  }

  Nanos begin_ns;
  Nanos end_ns;
  std::uint32_t site;                 // Into Trace::sites.
  std::uint32_t first_argument : 27;  // Into Trace::arguments.
  std::uint32_t argument_count : 3;
  bool began_earlier : 1;  // Cut off by the start of the capture,
  bool unfinished : 1;     // or by its end.
};

struct Thread {
  String name;
  std::uint32_t os_id = 0;
  Vector<Event> events;  // By begin_ns, parents before their children.
};

struct Step {
  std::int64_t label = 0;  // The user's number.
  std::int64_t index = 0;  // How many steps the job had finished before.
  Nanos begin_ns = 0;      // Includes the input that runs up to the block.
  Nanos block_begin_ns = 0;
  Nanos end_ns = 0;
  // From the step's own record, so true even if scopes were dropped. The rest of the step is compute.
  Nanos input_ns = 0;
  Nanos wait_ns = 0;
  Nanos aside_ns = 0;
  Nanos aside_before_ns = 0;  // Between the previous step and this one.
  std::uint32_t thread = 0;   // Into Trace::threads.
  Nanos unrecorded_ns = 0;    // A framework's host compute in which no thread has any event, so it may be anything.
  ThreadClocks clocks = ThreadClocks::kNone;
  OffCpu<Nanos> off_cpu = {};
  bool lacks_scopes = false;  // Some of the scopes that ended during it were dropped.
};

inline constexpr std::size_t kMaxCounts = 32;
// Ends the name of what was counted during asides.
inline constexpr std::string_view kAsideCountSuffix = " (aside)";

struct Count {
  String name;
  Vector<double> per_step;  // Parallel to Trace::steps.
};

struct Curve {
  struct Point {
    Nanos at_ns;
    double value;
  };

  String name;
  Vector<Point> points;
};

// Records that were emitted but not kept, by cause.
struct Dropped {
  std::uint64_t past_event_cap = 0;
  std::uint64_t past_memory_cap = 0;
  std::uint64_t queue_full = 0;

  std::uint64_t total() const noexcept { return past_event_cap + past_memory_cap + queue_full; }

  void operator+=(const Dropped& more) noexcept {
    past_event_cap += more.past_event_cap;
    past_memory_cap += more.past_memory_cap;
    queue_full += more.queue_full;
  }
};

// What marked the steps, and so what a remedy has to name. Files hold the number.
enum class Producer : std::uint8_t { kSdk, kNvtx, kTensorFlow, kJax, kPyTorch };

struct Trace {
  Producer producer = Producer::kSdk;
  String host;
  int rank = 0;
  int world_size = 1;
  Nanos begin_ns = 0;
  Nanos end_ns = 0;
  bool in_progress = false;  // Saved while the capture was still open.

  Vector<Step> steps;            // In order, never overlapping.
  bool step_is_made_up = false;  // No step finished, so the only step is the whole capture.

  Vector<Thread> threads;
  Vector<ScopeSite> sites;
  Vector<Argument> arguments;
  Vector<String> argument_keys;
  String argument_text;
  Vector<Count> counts;
  Vector<Curve> curves;
  GpuTrace gpu;
  std::uint64_t peak_flops = 0;  // Of one device, for one second, from STEPPROF_PEAK_TFLOPS. 0 if it was not given.
  Samples samples;
  Load load;
  Vector<MemoryPool> memory;

  std::uint64_t kept = 0;  // Finished scopes and values.
  Dropped dropped;
  std::uint64_t dropped_steps = 0;
  Findings findings;  // What only the recording knew. explain/ adds what follows from the figures.

  // Spares a pass over all events.
  bool has_site_of(Kind kind) const {
    return std::any_of(sites.begin(), sites.end(), [kind](const ScopeSite& site) { return site.kind == kind; });
  }

  std::string_view text_of(const Argument& argument) const {
    return std::string_view(argument_text).substr(argument.bits, argument.text_size);
  }
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
