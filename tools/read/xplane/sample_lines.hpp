// Reads stack samples back from the flame charts that the SDK writes beside each thread's scopes.
#pragma once

#include <stepprof/detail/xplane/sample_events.hpp>
#include <unordered_map>

#include "read/xplane/plane_view.hpp"

namespace stepprof::detail::command {

class SampleLines {
 public:
  SampleLines(const XPlane& plane, const FileClock& clock, Samples& samples)
      : plane_(plane), clock_(clock), samples_(samples), builder_(samples) {}

  static bool has_samples(const XLine& line) { return line.id() >= xplane::kFirstSamplesLine; }

  void read(const XLine& line, std::uint32_t thread) {
    // These limits keep a damaged file from making sums overflow, or trees too deep to draw.
    constexpr Nanos kLongestWeight = 60 * kSecond;
    constexpr std::size_t kDeepest = 256;
    std::vector<std::pair<Nanos, std::uint32_t>> open;  // Holds the end and the stack of each enclosing function.
    for (const XEvent& event : line.events()) {
      const auto span = clock_.span(line, event);
      if (!span) continue;
      while (!open.empty() && open.back().first <= span->begin_ns) open.pop_back();
      const std::uint32_t stack = open.empty() ? kNoIndex : open.back().second;
      const Meaning meaning = meaning_of(event);
      if (meaning.frame == kNoIndex) {
        const Nanos after_ns = std::clamp(taken_after_.integer(event.stats()).value_or(0), -kDay, kDay);
        const Nanos weight_ns = std::min(span->end_ns - span->begin_ns, kLongestWeight);
        samples_.list.push_back({span->begin_ns + after_ns, weight_ns, thread, stack, meaning.call});
      } else if (open.size() < kDeepest) {
        open.emplace_back(span->end_ns, builder_.stack(stack, meaning.frame));
      }
    }
  }

  void read_facts(Nanos first_step_ns) {
    const auto fact = [this](std::string_view name) {
      return std::clamp(StatKey(plane_, name).integer(plane_.stats()).value_or(0), -kLargestFact, kLargestFact);
    };
    xplane::for_each_sampling_fact(samples_, [&](std::string_view name, auto& field) {
      field = static_cast<std::remove_reference_t<decltype(field)>>(std::max<std::int64_t>(fact(name), 0));
    });
    if (samples_.means > StackMeans::kSignal) samples_.means = StackMeans::kNone;
    if (index_of(samples_.obstacle) >= kStackObstacleCount) samples_.obstacle = StackObstacle::kRefused;
    samples_.begin_ns = first_step_ns + fact(xplane::kSampledFromStat);
    samples_.end_ns = first_step_ns + fact(xplane::kSampledUntilStat);
  }

 private:
  static constexpr Nanos kDay = 86400 * kSecond;
  static constexpr std::int64_t kLargestFact = 1000 * kDay;

  // Says what an event stands for: a function if `frame` is set, and otherwise a sample.
  struct Meaning {
    std::uint32_t frame = kNoIndex;
    std::uint32_t call = kNoIndex;
  };

  Meaning meaning_of(const XEvent& event) {
    const auto [entry, is_new] = meanings_.try_emplace(event.metadata_id());
    if (!is_new) return entry->second;
    const XEventMetadata& metadata = metadata_of(plane_, event);
    const Stats& stats = metadata.stats();
    if (kind_.text(stats) == xplane::kBlockedKind) entry->second.call = builder_.call(printable(call_.text(stats)));
    if (kind_.text(stats) == xplane::kFunctionKind) {
      entry->second.frame = builder_.frame(
          {printable(shown_name(metadata)), printable(module_.text(stats)), own_.integer(stats).value_or(0) != 0});
    }
    return entry->second;
  }

  const XPlane& plane_;
  const FileClock& clock_;
  Samples& samples_;
  StackBuilder builder_;
  const StatKey kind_{plane_, xplane::kKindStat};
  const StatKey module_{plane_, xplane::kModuleStat};
  const StatKey own_{plane_, xplane::kOwnStat};
  const StatKey call_{plane_, xplane::kCallStat};
  const StatKey taken_after_{plane_, xplane::kTakenAfterStat};
  std::unordered_map<std::int64_t, Meaning> meanings_;
};

}  // namespace stepprof::detail::command
