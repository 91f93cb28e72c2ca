// Turns entries of the stack table into the named frames and stacks of one Samples.
#pragma once

#include <stepprof/detail/analysis/model/samples.hpp>
#include <stepprof/detail/sources/stacks/sample_record.hpp>
#include <stepprof/detail/sources/stacks/symbolizer.hpp>

namespace stepprof::detail::stacks {
inline namespace STEPPROF_DETAIL_BACKEND {

class StackNames {
 public:
  StackNames(const StackTable& table, Symbolizer& symbolizer, Samples& samples) noexcept
      : table_(table), symbolizer_(symbolizer), builder_(samples) {}

  // Request every stack and then call resolve(), so that each module's symbols are read only once.
  void request(std::uint32_t entry) {
    for (; entry != kNoIndex && !std::exchange(seen(entry).is_requested, true); entry = table_.entry(entry).caller)
      symbolizer_.request(table_.entry(entry).place);
  }

  void resolve() { symbolizer_.resolve(); }

  // Sets the sample's stack and call.
  void describe(Sample& sample, std::uint32_t entry, SampleState state, std::uint16_t call) {
    sample.stack = state == SampleState::kInKernel
                       ? builder_.stack(kNoIndex, builder_.frame({String(kKernelFrame), {}}))
                       : stack_of(entry);
    if (state == SampleState::kBlocked) sample.call = builder_.call(os::name_of_call(call));
  }

 private:
  struct SeenEntry {
    bool is_requested = false;
    std::uint32_t stack = kNoIndex;  // An index into Samples::stacks.
  };

  SeenEntry& seen(std::uint32_t entry) {
    if (entry >= seen_.size()) seen_.resize(entry + std::size_t{1});
    return seen_[entry];
  }

  std::uint32_t stack_of(std::uint32_t entry) {
    if (entry == kNoIndex) return kNoIndex;
    if (seen(entry).stack == kNoIndex) {
      const std::uint32_t caller = stack_of(table_.entry(entry).caller);
      const Frame& frame = symbolizer_.frames()[symbolizer_.request(table_.entry(entry).place)];
      seen(entry).stack = builder_.stack(caller, builder_.frame(frame));
    }
    return seen(entry).stack;
  }

  const StackTable& table_;
  Symbolizer& symbolizer_;
  StackBuilder builder_;
  Vector<SeenEntry> seen_;  // This has one element for each entry of the stack table.
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::stacks
