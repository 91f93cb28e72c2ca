// Sums the FLOPs and bytes that scopes declare with the arguments "flops" and "bytes", and the time that they took.
#pragma once

#include <stepprof/detail/analysis/gpu/gpu_calls.hpp>
#include <stepprof/detail/analysis/gpu/gpu_precision.hpp>
#include <stepprof/detail/analysis/gpu/launches.hpp>
#include <stepprof/detail/analysis/model/tables.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

struct ScopeWork {
  String name;
  bool on_gpu = false;  // If true, `time_ns` is that of the work launched in the scope, summed over the GPUs.
  double flops = 0;
  double bytes = 0;
  double time_ns = 0;
  PrecisionMix precisions = {};
};

class ScopeWorkTable {
 public:
  ScopeWorkTable(const Trace& trace, const Launches& launches) : trace_(trace), launches_(launches) {
    for (const String& key : trace.argument_keys) {
      const String name = lower_case(key);
      fields_.push_back(name == "flops" ? &ScopeWork::flops : name == "bytes" ? &ScopeWork::bytes : nullptr);
    }
  }

  // Returns a row for each name among the scopes that lie wholly in `interval`, longest first.
  Vector<ScopeWork> rows(Interval interval) && {
    if (std::none_of(fields_.begin(), fields_.end(), [](Field field) { return field != nullptr; })) return {};
    add_gpu_time();
    for (std::uint32_t thread = 0; thread < trace_.threads.size(); ++thread) {
      const Vector<Event>& events = trace_.threads[thread].events;
      for (std::uint32_t i = 0; i < events.size(); ++i) {
        const Event& event = events[i];
        const bool is_whole = !event.began_earlier && !event.unfinished && event.end_ns <= interval.end_ns;
        if (is_whole && interval.holds(event.begin_ns)) add(event, event_key(thread, i));
      }
    }
    sort_stably(rows_, [](const ScopeWork& a, const ScopeWork& b) { return a.time_ns > b.time_ns; });
    return std::move(rows_);
  }

 private:
  using Field = double ScopeWork::*;

  // Holds the GPU time of one scope that launched work.
  struct Launched {
    Nanos time_ns = 0;
    const Device* device = nullptr;
    Nanos counted_until = 0;  // Makes work that overlaps on two streams of `device` count only once.
    PrecisionMix precisions;
  };

  static std::uint64_t event_key(std::uint32_t thread, std::uint32_t event) noexcept {
    return std::uint64_t{thread} << 32U | event;
  }

  ScopeWork declared_by(const Event& event) const {
    ScopeWork work;
    for (std::size_t i = 0; i < event.argument_count; ++i) {
      const Argument& argument = trace_.arguments[event.first_argument + i];
      const double value = argument.type == Argument::Type::kDouble     ? bit_copy<double>(argument.bits)
                           : argument.type == Argument::Type::kUnsigned ? to_double(argument.bits)
                           : argument.type == Argument::Type::kSigned
                               ? to_double(static_cast<std::int64_t>(argument.bits))
                               : 0;
      if (fields_[argument.key] != nullptr && is_finite(value) && value > 0) work.*fields_[argument.key] = value;
    }
    return work;
  }

  // Calls visit(launched) for each scope that has arguments and encloses the call.
  template <class Visit>
  void for_each_scope_around(std::uint32_t call, Visit visit) {
    const std::uint32_t thread = trace_.gpu.calls[call].thread;
    for (std::uint32_t at = launches_.origins[call].scope; at != kNoIndex; at = launches_.parents[thread][at]) {
      if (trace_.threads[thread].events[at].argument_count == 0) continue;
      if (launched_at_.count(event_key(thread, at)) == 0) {
        launched_at_[event_key(thread, at)] = launched_.size();
        launched_.emplace_back();
      }
      visit(launched_[launched_at_[event_key(thread, at)]]);
    }
  }

  void add_gpu_time() {
    for (std::uint32_t call = 0; call < trace_.gpu.calls.size(); ++call) {
      if (call_type_of(role_of_call(trace_.gpu.names[trace_.gpu.calls[call].name])) == CallType::kLaunch)
        for_each_scope_around(call, [](Launched&) {});
    }
    KernelKinds kinds(trace_.gpu);
    for (const Device& device : trace_.gpu.devices) {
      for (const GpuWork& work : device.work) {
        if (work.call == kNoIndex) continue;
        for_each_scope_around(work.call, [&](Launched& launched) {
          if (std::exchange(launched.device, &device) != &device) launched.counted_until = -kForever;
          launched.time_ns += std::max<Nanos>(0, work.end_ns - std::max(work.begin_ns, launched.counted_until));
          launched.counted_until = std::max(launched.counted_until, work.end_ns);
          if (work.type == WorkType::kKernel)
            launched.precisions.add(kinds.of(work), to_double(work.end_ns - work.begin_ns));
        });
      }
    }
  }

  void add(const Event& event, std::uint64_t key) {
    const ScopeWork declared = declared_by(event);
    if (declared.flops == 0 && declared.bytes == 0) return;
    const bool on_gpu = launched_at_.count(key) != 0;
    const Launched* launched = on_gpu ? &launched_[launched_at_[key]] : nullptr;
    const Nanos time_ns = on_gpu ? launched->time_ns : event.end_ns - event.begin_ns;
    // A scope has no GPU time if its launches were captured into a graph, or left no record.
    if (time_ns == 0) return;
    const String& name = trace_.sites[event.site].name;
    const auto [known, is_new] = row_of_name_.try_emplace((on_gpu ? 'G' : 'H') + name, rows_.size());
    if (is_new) rows_.push_back({name, on_gpu});
    ScopeWork& row = rows_[known->second];
    row.flops += declared.flops;
    row.bytes += declared.bytes;
    row.time_ns += to_double(time_ns);
    if (on_gpu) row.precisions.add(launched->precisions);
  }

  const Trace& trace_;
  const Launches& launches_;
  Vector<Field> fields_;  // This is parallel to Trace::argument_keys.
  Vector<Launched> launched_;
  Map<std::uint64_t, std::uint64_t> launched_at_;  // Maps an event_key() to an index into launched_.
  Map<String, std::size_t> row_of_name_;
  Vector<ScopeWork> rows_;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
