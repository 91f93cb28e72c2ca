// Reads the host's plane: threads and their scopes, CUDA calls, step markers, and the lines that only stepprof writes.
#include <stepprof/detail/xplane/scope_events.hpp>

#include "read/vocabulary.hpp"
#include "read/xplane/planes.hpp"
#include "read/xplane/pools.hpp"
#include "read/xplane/sample_lines.hpp"
#include "support/strings.hpp"

namespace stepprof::detail::command {
namespace {

bool is_graph_call(std::string_view name) {
  return name == "FunctionRun" || name == "SessionRun" || name == "RunGraph" || name == "ExecutorState::Process";
}

class HostPlaneReader {
 public:
  HostPlaneReader(const XPlane& plane, const FileClock& clock, Contents& contents, LaunchIndex& launches)
      : plane_(plane),
        clock_(clock),
        contents_(contents),
        trace_(contents.trace),
        launches_(launches),
        markers_(plane) {}

  void read() {
    if (contents_.is_own) trace_.argument_keys = {"flops", "bytes"};
    if (contents_.is_own) trace_.memory = read_pools(plane_);
    const XLine* previous = nullptr;
    const XLine* steps = nullptr;
    SampleLines samples(plane_, clock_, trace_.samples);
    for (const XLine& line : plane_.lines()) {
      const std::string& name = line.name();
      if (contents_.is_own && line.id() == xplane::kMemoryLineId) continue;
      if (name == xplane::kStepsLine) {
        steps = &line;
      } else if (name == xplane::kBreakdownLine) {
        read_tiles(line);
      } else if (name == xplane::kCountersLine) {
        read_counters(line);
      } else if (contents_.is_own && previous != nullptr && SampleLines::has_samples(line)) {
        samples.read(line, latest_thread());
      } else if (previous != nullptr && name == previous->name() + " CUDA") {
        read_calls(line);
      } else if (!ends_with(name, kHiddenSuffix)) {
        read_thread(line);
        previous = &line;
      }
    }
    if (steps != nullptr) read_steps(*steps);
    for (const auto& [key, span] : executions_) contents_.executions[program_of_module(key.first)].push_back(span);
    if (!contents_.grouped.empty()) samples.read_facts(contents_.grouped.front().step.begin_ns);
  }

 private:
  template <class Visit>
  void for_each_event(const XLine& line, Visit visit) {
    for (const XEvent& event : line.events()) {
      if (const auto span = clock_.span(line, event)) {
        visit(event, *span);
      } else if (!event.has_num_occurrences()) {
        ++contents_.untimed;
      }
    }
  }

  std::uint32_t latest_thread() const { return static_cast<std::uint32_t>(trace_.threads.size() - 1); }

  void read_thread(const XLine& line) {
    const std::string& name = line.display_name().empty() ? line.name() : line.display_name();
    trace_.threads.push_back({name.empty() ? "thread " + std::to_string(line.id()) : name, 0, {}});
    contents_.line_of_thread.push_back(line.id());
    std::vector<Event>& events = trace_.threads.back().events;
    events.reserve(static_cast<std::size_t>(line.events_size()));
    for_each_event(line, [&](const XEvent& event, Interval span) {
      const bool is_marker = !contents_.is_own && read_marker(event, span);
      if (correlation_.in(event.stats()) != nullptr) add_call(event, span);
      if (!contents_.is_own) extend_execution(event, span);
      events.emplace_back(span.begin_ns, span.end_ns, site_of(event, is_marker));
      if (contents_.is_own && !event.stats().empty()) read_amounts(event.stats(), events.back());
    });
  }

  // Reads a scope's "flops" and "bytes", the only arguments that enter any figure.
  void read_amounts(const Stats& stats, Event& event) {
    const std::size_t first = trace_.arguments.size();
    for (std::uint32_t key = 0; key < std::size(amounts_); ++key) {
      const XStat* stat = amounts_[key].in(stats);
      if (stat == nullptr) continue;
      if (stat->has_double_value()) {
        trace_.arguments.push_back({bit_copy<std::uint64_t>(stat->double_value()), key, 0, Argument::Type::kDouble});
      } else if (const auto number = amounts_[key].integer(stats)) {
        const auto type = stat->has_uint64_value() ? Argument::Type::kUnsigned : Argument::Type::kSigned;
        trace_.arguments.push_back({static_cast<std::uint64_t>(*number), key, 0, type});
      }
    }
    event.set_arguments(first, trace_.arguments.size() - first);
  }

  // Each op of an XLA program names the program, and the number of this execution of it.
  void extend_execution(const XEvent& event, Interval span) {
    const std::string_view module = module_.text(event.stats());
    const auto number = module.empty() ? std::nullopt : execution_.integer(event.stats());
    if (!number) return;
    const auto [entry, is_new] = executions_.try_emplace({module, *number});
    Execution& whole = entry->second;
    if (is_new) whole = {span.begin_ns, span.end_ns, program_.integer(event.stats()).value_or(0)};
    whole.begin_ns = std::min(whole.begin_ns, span.begin_ns);
    whole.end_ns = std::max(whole.end_ns, span.end_ns);
  }

  bool read_marker(const XEvent& event, Interval span) {
    const Stats& stats = event.stats();
    const std::string& name = metadata_of(plane_, event).name();
    std::vector<Marker>* list = nullptr;
    if (markers_.group_id.in(stats) != nullptr && (markers_.step_name.in(stats) != nullptr || is_marker_name(name))) {
      list = &contents_.grouped;
    } else if (is_root_.in(stats) != nullptr || name == "TraceContext") {
      list = is_graph_call(name) ? &contents_.graph_calls : &contents_.roots;
    } else if (markers_.step_number.in(stats) != nullptr) {
      list = &contents_.numbered;
    } else {
      return false;
    }
    list->push_back(markers_.read(event, span, list->size()));
    list->back().step.thread = latest_thread();
    return list != &contents_.graph_calls;
  }

  std::uint32_t site_of(const XEvent& event, bool is_marker) {
    const auto [entry, is_new] = sites_[is_marker ? 1 : 0].try_emplace(event.metadata_id(), trace_.sites.size());
    if (is_new) {
      trace_.sites.push_back(describe(metadata_of(plane_, event)));
      if (is_marker) trace_.sites.back().is_step = true;
      // TensorFlow displays only an op's type, so the evidence is in its full name.
      const std::string& name = contents_.is_own ? trace_.sites.back().name : metadata_of(plane_, event).name();
      contents_.roles.push_back(role_of(event, name));
      contents_.signs.push_back(signs_of_event(name));
    }
    return entry->second;
  }

  Role role_of(const XEvent& event, std::string_view name) const {
    if (is_python_frame(name)) return Role::kFrame;
    if (is_jax_call(name) || is_keras_batch(name) || is_graph_run(name) || name == "train_function" ||
        function_call_.in(event.stats()) != nullptr) {
      return Role::kFrameworkCall;
    }
    if (contents_.is_own) return Role::kPlain;
    if (module_.in(event.stats()) != nullptr) return is_xla_collective(name) ? Role::kCollective : Role::kOp;
    if (contains_any(name, {":Collective", ":Horovod", ": Collective", ": Horovod"})) return Role::kCollective;
    return is_graph_op(name) || starts_with(name, kEagerOpPrefix) ? Role::kOp : Role::kPlain;
  }

  ScopeSite describe(const XEventMetadata& metadata) const {
    ScopeSite site;
    if (!contents_.is_own) {
      site.name = shown_name(metadata);
      site.kind = means_input(metadata.name()) ? Kind::kInput : Kind::kCompute;
      return site;
    }
    const std::string_view kind = kind_.text(metadata.stats());
    site.is_step = kind == xplane::kStepKind;
    for (std::size_t i = 0; i < kKindCount; ++i) {
      if (kind == xplane::kKindNames[i]) site.kind = static_cast<Kind>(i);
    }
    site.source = source_.text(metadata.stats());
    // In the file, an empty display name cannot be told from none.
    if (!metadata.display_name().empty() || metadata.name() != xplane::event_name(site)) {
      site.name = shown_name(metadata);
    }
    return site;
  }

  void read_calls(const XLine& line) {
    for_each_event(line, [this](const XEvent& event, Interval span) { add_call(event, span); });
  }

  void add_call(const XEvent& event, Interval span) {
    const XEventMetadata& metadata = metadata_of(plane_, event);
    const auto [name, is_new] = call_names_.try_emplace(event.metadata_id(), trace_.gpu.names.size());
    if (is_new) trace_.gpu.names.push_back(metadata.name());
    ApiCall call{span.begin_ns, span.end_ns, name->second, latest_thread()};
    const std::string_view wait = xplane::kKindNames[index_of(Kind::kWait)];
    if (kind_.text(event.stats()) == wait || (!contents_.is_own && contains(metadata.name(), "Synchronize"))) {
      call.type = CallType::kWait;
    } else if (const auto id = correlation_.integer(event.stats())) {
      call.type = CallType::kLaunch;
      launches_.emplace(*id, trace_.gpu.calls.size());
      if (!contents_.is_own && is_kernel_launch(event, metadata.name())) ++contents_.launches;
    }
    trace_.gpu.calls.push_back(call);
  }

  // Returns true unless the call is known to be something else, because a launch bears the name of either the API
  // function or the kernel.
  bool is_kernel_launch(const XEvent& event, std::string_view name) const {
    if (contains(name, "Launch")) return true;
    return copy_details_.in(event.stats()) == nullptr &&
           !starts_with_any(name, {"cu", "hip", "Mem", "Copy", "HostRegister", "HostUnregister"});
  }

  void read_steps(const XLine& line) {
    std::unordered_map<std::int64_t, std::uint32_t> threads;
    for (std::uint32_t i = 0; i < contents_.line_of_thread.size(); ++i) threads.emplace(contents_.line_of_thread[i], i);
    const StatKey thread_line(plane_, xplane::kThreadLineStat);
    for_each_event(line, [&](const XEvent& event, Interval span) {
      if (markers_.group_id.in(event.stats()) == nullptr) return;
      contents_.grouped.push_back(markers_.read(event, span, contents_.grouped.size()));
      const auto thread = threads.find(thread_line.integer(event.stats()).value_or(0));
      if (thread != threads.end()) contents_.grouped.back().step.thread = thread->second;
    });
  }

  void read_tiles(const XLine& line) {
    std::vector<Tile>& tiles = contents_.tiles.emplace();
    for_each_event(line, [&](const XEvent& event, Interval span) {
      const std::string& name = shown_name(metadata_of(plane_, event));
      for (const Activity activity : {Activity::kInput, Activity::kHostCompute, Activity::kWait, Activity::kAside}) {
        const bool follows = tiles.empty() || span.begin_ns >= tiles.back().end_ns;
        if (follows && name == kActivityNames[index_of(activity)].text) {
          tiles.push_back({span.begin_ns, span.end_ns, activity});
        }
      }
    });
  }

  // The line holds the program's counts, with one point per step, and its values, with one point per call.
  void read_counters(const XLine& line) {
    constexpr std::string_view kCountSuffix = " per step";
    const StatKey count_key(plane_, xplane::kCountStat);
    const StatKey value_key(plane_, xplane::kValueStat);
    std::map<std::int64_t, Curve> counts;
    std::map<std::int64_t, Curve> values;
    for_each_event(line, [&](const XEvent& event, Interval span) {
      const auto add_point = [&](Curve& curve, std::string_view name, const XStat& stat) {
        if (curve.points.empty()) curve.name = name;
        curve.points.push_back({span.begin_ns, stat.double_value()});
      };
      const std::string_view name = metadata_of(plane_, event).name();
      if (const XStat* count = count_key.in(event.stats()); count != nullptr && ends_with(name, kCountSuffix)) {
        add_point(counts[event.metadata_id()], name.substr(0, name.size() - kCountSuffix.size()), *count);
      } else if (const XStat* value = value_key.in(event.stats()); value != nullptr && value->has_double_value()) {
        add_point(values[event.metadata_id()], name, *value);
      }
    });
    for (auto& count : counts) contents_.counts.push_back(std::move(count.second));
    for (auto& value : values) trace_.curves.push_back(std::move(value.second));
  }

  const XPlane& plane_;
  const FileClock& clock_;
  Contents& contents_;
  Trace& trace_;
  LaunchIndex& launches_;
  const MarkerReader markers_;
  const StatKey is_root_{plane_, xplane::kIsRoot};
  const StatKey correlation_{plane_, xplane::kCorrelationId};
  const StatKey copy_details_{plane_, xplane::kCopyDetails};
  const StatKey kind_{plane_, xplane::kKindStat};
  const StatKey source_{plane_, xplane::kSourceStat};
  const StatKey amounts_[2] = {{plane_, xplane::argument_key("flops")}, {plane_, xplane::argument_key("bytes")}};
  const StatKey module_{plane_, "hlo_module"};
  const StatKey program_{plane_, "program_id"};
  const StatKey execution_{plane_, "run_id"};
  const StatKey function_call_{plane_, "tf_function_call"};
  std::map<std::pair<std::string_view, std::int64_t>, Execution> executions_;
  // These map a metadata id to its site. One name may be a marker in some events only, so markers have sites of their
  // own.
  std::unordered_map<std::int64_t, std::uint32_t> sites_[2];
  std::unordered_map<std::int64_t, std::uint32_t> call_names_;
};

}  // namespace

void read_host_plane(const XPlane& plane, const FileClock& clock, Contents& contents, LaunchIndex& launches) {
  HostPlaneReader(plane, clock, contents, launches).read();
}

}  // namespace stepprof::detail::command
