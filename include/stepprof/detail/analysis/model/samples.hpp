// Where the threads of a capture were found when they were sampled, as plain data.
#pragma once

#include <stepprof/detail/analysis/model/gpu_trace.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// What sampled the stacks of running threads. Those of blocked threads always come from /proc.
enum class StackMeans : std::uint8_t { kNone, kPerfEvents, kSignal };

// Why running threads have no stacks. The numbers are part of the file format.
enum class StackObstacle : std::uint8_t {
  kNone,
  kTurnedOff,    // STEPPROF_STACKS=off.
  kUnsupported,  // Not Linux on x86-64 or 64-bit ARM.
  kNoProc,       // The process may not read its own memory through /proc.
  kParanoid,     // kernel.perf_event_paranoid is above 2. STEPPROF_STACKS=signal gets past this and the next two.
  kFiltered,     // A system-call filter is in force, which might answer perf_event_open by killing the job.
  kRefused,      // The kernel has no perf events, or refused them for another reason.
  kSignalTaken,  // STEPPROF_STACKS=signal, but the program handles the signal itself, or may have no timer.
};
inline constexpr std::size_t kStackObstacleCount = 8;

// Libraries that wait by spinning, which the thread's clock counts as running.
struct LoadedRuntimes {
  bool openmp = false;
  bool mpi = false;
  bool cuda = false;

  bool any() const noexcept { return openmp || mpi || cuda; }
};

struct Frame {
  String name;          // Demangled, without parameters: "Loader::next". With no symbol, "libz.so.1+0x5a30".
  String module;        // The name of its file, without the folder.
  bool is_own = false;  // The program's code, as opposed to the system's libraries and the standard library.
};

// Stands for time in system calls and page faults, where perf events may not look without privilege.
inline constexpr std::string_view kKernelFrame = "[kernel]";

// Stacks share their outer parts, so together they form a tree.
struct Stack {
  std::uint32_t frame = 0;          // The innermost one, into Samples::frames.
  std::uint32_t caller = kNoIndex;  // The rest, into Samples::stacks, and always before this one.
};

struct Sample {
  Nanos at_ns = 0;
  Nanos weight_ns = 0;             // How much of the thread's time it stands for.
  std::uint32_t thread = 0;        // Into Trace::threads.
  std::uint32_t stack = kNoIndex;  // Into Samples::stacks. With none, only the thread's state is known.
  std::uint32_t call = kNoIndex;   // Into Samples::calls, if the thread was blocked.

  bool is_blocked() const noexcept { return call != kNoIndex; }
};

// How the stacks were sampled.
struct Sampling {
  StackMeans means = StackMeans::kNone;
  StackObstacle obstacle = StackObstacle::kNone;  // Both are kNone in a file that was written without sampling.
  bool has_blocked_stacks = false;
  LoadedRuntimes runtimes;
  std::uint64_t lost = 0;  // Samples that were dropped, or that lost their stack, for lack of room.

  bool has_running_stacks() const noexcept { return means != StackMeans::kNone; }
};

// Time in which a thread waited for a core is in no sample.
struct Samples : Sampling {
  Vector<Frame> frames;
  Vector<Stack> stacks;
  Vector<String> calls;  // System calls, such as "read", or "page fault".
  Vector<Sample> list;   // By thread, and then by time.

  // The part of the capture that was sampled, and the latest time between two looks at the blocked threads.
  Nanos begin_ns = 0;
  Nanos end_ns = 0;
  Nanos period_ns = 0;

  const Frame& frame_of(std::uint32_t stack) const noexcept { return frames[stacks[stack].frame]; }

  // Outermost first, into `frames`.
  void path_of(std::uint32_t stack, Vector<std::uint32_t>& path) const {
    path.clear();
    for (; stack != kNoIndex; stack = stacks[stack].caller) path.push_back(stacks[stack].frame);
    std::reverse(path.begin(), path.end());
  }
};

// Numbers pairs of indices in the order in which they first appear, such as a node of a tree by its parent and label.
class PairNumbers {
 public:
  // A new pair gets `next`.
  std::uint32_t number(std::size_t first, std::size_t second, std::size_t next) {
    std::uint64_t& from_one = numbers_[std::uint64_t{first} << 32U | second];
    if (from_one == 0) from_one = std::uint64_t{next} + 1;
    return static_cast<std::uint32_t>(from_one - 1);
  }

 private:
  Map<std::uint64_t, std::uint64_t> numbers_;
};

// Fills in the frames, stacks and calls of `samples`, each of them once.
class StackBuilder {
 public:
  explicit StackBuilder(Samples& samples) noexcept : samples_(samples) {}

  std::uint32_t frame(const Frame& added) {
    const auto [known, is_new] = frames_.try_emplace(added.module + '/' + added.name, samples_.frames.size());
    if (is_new) samples_.frames.push_back(added);
    return static_cast<std::uint32_t>(known->second);
  }

  std::uint32_t stack(std::uint32_t caller, std::uint32_t innermost) {
    const std::uint32_t number = stacks_.number(caller, innermost, samples_.stacks.size());
    if (number == samples_.stacks.size()) samples_.stacks.push_back({innermost, caller});
    return number;
  }

  std::uint32_t call(std::string_view name) {
    Vector<String>& calls = samples_.calls;
    std::uint32_t number = 0;
    while (number < calls.size() && calls[number] != name) ++number;
    if (number == calls.size()) calls.push_back(String(name));
    return number;
  }

 private:
  Samples& samples_;
  Map<String, std::size_t> frames_;
  PairNumbers stacks_;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
