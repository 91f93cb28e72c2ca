// One range: how the program described it, its record in the trace, and its part in a step's breakdown.
#pragma once

#include <optional>
#include <stepprof/detail/front/scopes.hpp>
#include <utility>

#include "run/range_names.hpp"
#include "run/receiver/texts.hpp"

namespace stepprof::detail::run {

using Domain = const KeptText*;  // The default domain is null.

// A range as the program described it. It is valid only during the program's call.
struct Description {
  RangeName name;
  Domain domain = nullptr;
  std::optional<std::int64_t> whole_payload{};
  std::optional<double> real_payload{};

  bool is_from_library() const noexcept { return name.is_operator || (domain != nullptr && domain->names_library()); }
  std::optional<std::int64_t> number() const noexcept { return name.number ? name.number : whole_payload; }
};

inline Ticks ticks_now() noexcept { return read_ticks(gate()); }

// The name and the arguments of a range's record, copied as the range begins.
class RangeFields {
 public:
  // `folds_number` moves the name's number into an argument, so that a loop's ranges share a row in tables.
  void set(const Description& range, Kind kind, bool folds_number) noexcept {
    kind_ = kind;
    new (&fields_) Fields;
    folds_number = folds_number && range.name.number && !range.name.stem.empty();
    fields_.add_name(folds_number ? range.name.stem : range.name.whole);
    if (folds_number) fields_.add_pairs("n", *range.name.number);
    if (range.domain != nullptr) fields_.add_pairs("domain", range.domain->view());
    if (range.whole_payload) fields_.add_pairs("payload", *range.whole_payload);
    if (range.real_payload) fields_.add_pairs("payload", *range.real_payload);
  }

  void push(ThreadState& thread, Ticks begin, Ticks end) const noexcept {
    thread.push_scope(nullptr, kind_, begin, end, fields_);
  }

 private:
  using Fields = Payload<1 + words_for(kMaxTextBytes) +
                         payload_capacity<char[2], std::int64_t, char[7], std::string_view, char[8], double>()>;

  Kind kind_ = Kind::kCompute;
  Fields fields_;
};

// A range as the SDK's own kind of scope, with its kind remembered. Only the thread that began it may use it.
class RangeSpan {
 public:
  void begin(Kind kind, bool is_recorded, std::string_view name) noexcept {
    kind_ = kind;
    span_ = {};
    span_.begin(kind, is_recorded, name, [=](OpenSpans& spans, Ticks at) { return spans.publish(at, kind, name); });
  }

  // push(thread, begin, end) is called if the range is recorded.
  template <class Push>
  void end(Push push) noexcept {
    span_.end(std::exchange(kind_, Kind::kCompute), push);
  }

  // Ends a range whose record another thread has written.
  void end_late(Ticks at) noexcept {
    span_.end_late(std::exchange(kind_, Kind::kCompute), at, [](ThreadState&, Ticks, Ticks) {});
  }

  Ticks began_at() const noexcept { return span_.began_at(); }
  bool is_open_aside() const noexcept { return kind_ == Kind::kAside; }

 private:
  Kind kind_ = Kind::kCompute;
  Span span_;
};

}  // namespace stepprof::detail::run
