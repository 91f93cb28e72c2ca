// Writes the user's scopes as events, with their arguments.
#pragma once

#include <stepprof/detail/xplane/names.hpp>
#include <stepprof/detail/xplane/plane_writer.hpp>

namespace stepprof::detail::xplane {
inline namespace STEPPROF_DETAIL_BACKEND {

inline String operation_name(const ScopeSite& site) {
  return operation_name(site.name, kKindNames[index_of(site.kind)]);
}

inline String event_name(const ScopeSite& site) {
  // XProf must not list a step marker as an op.
  if (site.is_step) return inert_name(site.name);
  return site.kind == Kind::kInput ? stage_name(site.name) : operation_name(site);
}

// Finds the scopes that end at the same time as their parent, which is common where the clock's tick is 40 ns or more.
// XProf's op tables would leave such a scope out, so it is written as ending a picosecond before its parent.
class SharedEnds {
 public:
  // Returns how many picoseconds early the event must end. Call it for each of a thread's events, in order.
  int early_ps(const Event& event) {
    while (!open_.empty() && open_.back().end_ns <= event.begin_ns) open_.pop_back();
    const bool is_shared = !open_.empty() && open_.back().end_ns == event.end_ns;
    const int early = is_shared ? std::min(open_.back().early_ps + 1, kMostEarlyPs) : 0;
    open_.push_back({event.end_ns, early});
    return early;
  }

 private:
  // A reader rounds to the nearest nanosecond, which undoes up to this much.
  static constexpr int kMostEarlyPs = kPicosPerNano / 2 - 1;

  struct OpenScope {
    Nanos end_ns;
    int early_ps;
  };

  Vector<OpenScope> open_;  // The innermost scope is last.
};

class ScopeEvents {
 public:
  // This declares every site, so it must be constructed outside any line.
  ScopeEvents(PlaneWriter& out, const Trace& trace) : out_(out), trace_(trace) {
    site_ids_.reserve(trace.sites.size());
    for (const ScopeSite& site : trace.sites) {
      site_ids_.push_back(out.declare_event(event_name(site), site.name, [&] {
        out.metadata_stat(kKindStat, site.is_step ? kStepKind : kKindNames[index_of(site.kind)]);
        if (!site.source.empty()) out.metadata_stat(kSourceStat, site.source);
      }));
    }
    key_ids_.reserve(trace.argument_keys.size());
    for (const String& key : trace.argument_keys) key_ids_.push_back(out.stat_id(argument_key(key)));
  }

  template <class AddStats>
  void write(const Event& event, int ends_early_ps, AddStats add_stats) {
    out_.nudged_event(site_ids_[event.site], event.begin_ns, 0, event.end_ns, -ends_early_ps, [&] {
      for (std::size_t i = 0; i < event.argument_count; ++i) write_argument(trace_.arguments[event.first_argument + i]);
      if (event.began_earlier) out_.stat(out_.stat_id(kCutStat), event.unfinished ? "both ends" : "began earlier");
      if (event.unfinished && !event.began_earlier) out_.stat(out_.stat_id(kCutStat), "unfinished");
      add_stats();
    });
  }

 private:
  void write_argument(const Argument& argument) {
    const StatId key = key_ids_[argument.key];
    switch (argument.type) {
      case Argument::Type::kSigned:
        return out_.stat(key, static_cast<std::int64_t>(argument.bits));
      case Argument::Type::kUnsigned:
        return out_.stat(key, argument.bits);
      case Argument::Type::kDouble:
        return write_real(key, bit_copy<double>(argument.bits));
      case Argument::Type::kBool:
        return out_.stat(key, argument.bits != 0 ? "true" : "false");
      case Argument::Type::kText:
        return out_.stat(key, trace_.text_of(argument));
    }
  }

  // The trace viewer reads JSON, which has no NaN or infinity.
  void write_real(StatId key, double value) {
    if (is_finite(value)) return out_.stat(key, value);
    const auto bits = bit_copy<std::uint64_t>(value);
    if (bits << 12U != 0) return out_.stat(key, "nan");
    out_.stat(key, bits >> 63U != 0 ? "-inf" : "inf");
  }

  PlaneWriter& out_;
  const Trace& trace_;
  Vector<EventId> site_ids_;
  Vector<StatId> key_ids_;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::xplane
