// One range: how the program described it, its record in the trace, and its part in a step's breakdown.
#pragma once

#include <optional>
#include <stepprof/detail/front/scopes.hpp>
#include <utility>

#include "run/range_names.hpp"
#include "run/receiver/texts.hpp"

namespace stepprof::detail::run {

using Domain = const KeptText*;  // Null for the default one.

// Valid during the program's call only.
struct Description {
  RangeName name;
  Domain domain = nullptr;
  std::optional<std::int64_t> whole_payload{};
  std::optional<double> real_payload{};

  bool is_from_library() const noexcept { return name.is_operator || (domain != nullptr && domain->names_library()); }
  std::optional<std::int64_t> number() const noexcept { return name.number ? name.number : whole_payload; }
};

inline Ticks ticks_now() noexcept { return read_ticks(gate()); }

// Unlike a scope it may end on another thread, on whose line it then shows. As constructed, it records nothing.
class RangeRecord {
 public:
  // `folds_number` moves the name's number into an argument, so that a loop's ranges share a row in tables.
  void begin(const Description& range, Kind kind, bool folds_number, Ticks now) noexcept {
    is_recorded_ = is_recording();
    if (!is_recorded_) return;
    kind_ = kind;
    begin_ = now;
    new (&fields_) Fields;
    folds_number = folds_number && range.name.number && !range.name.stem.empty();
    fields_.add_name(folds_number ? range.name.stem : range.name.whole);
    if (folds_number) fields_.add_pairs("n", *range.name.number);
    if (range.domain != nullptr) fields_.add_pairs("domain", range.domain->view());
    if (range.whole_payload) fields_.add_pairs("payload", *range.whole_payload);
    if (range.real_payload) fields_.add_pairs("payload", *range.real_payload);
  }

  void end(Ticks now) noexcept {
    if (!std::exchange(is_recorded_, false)) return;
    if (ThreadState* thread = this_thread()) thread->push_scope(nullptr, kind_, begin_, now, fields_);
  }

 private:
  using Fields = Payload<1 + words_for(kMaxTextBytes) +
                         payload_capacity<char[2], std::int64_t, char[7], std::string_view, char[8], double>()>;

  bool is_recorded_ = false;
  Kind kind_ = Kind::kCompute;
  Ticks begin_ = 0;
  Fields fields_;
};

// While it lasts, its thread's time counts as input, wait or aside. Used by that thread only.
class RangePhase {
 public:
  void begin(Kind kind, std::string_view name, Ticks now) noexcept {
    kind_ = kind;
    thread_ = is_tracking() ? this_thread() : nullptr;
    if (thread_ == nullptr) return;
    thread_->phases.enter(kind, now, hub().input_join_gap.load(std::memory_order_relaxed));
    slot_ = is_recording() ? thread_->open_spans.publish(now, kind, name) : OpenSpans::kNone;
  }

  bool is_open_aside() const noexcept { return kind_ == Kind::kAside; }

  void end(Ticks now) noexcept {
    const Kind kind = std::exchange(kind_, Kind::kCompute);
    // The state is gone if the thread is ending, and the recorder heard of it first.
    ThreadState* thread = std::exchange(thread_, nullptr);
    if (thread == nullptr || thread != thread_link.state) return;
    thread->open_spans.withdraw(slot_);
    thread->phases.leave(kind, now, hub().input_join_gap.load(std::memory_order_relaxed));
  }

 private:
  ThreadState* thread_ = nullptr;
  Kind kind_ = Kind::kCompute;
  std::uint8_t slot_ = OpenSpans::kNone;
};

}  // namespace stepprof::detail::run
