// The range that steps() returns: a step for each element, with the work of fetching it as the step's input.
#pragma once

#include <stepprof/detail/front/control.hpp>
#include <stepprof/scope.hpp>
#include <utility>
#include <vector>  // <vector> declares std::begin and std::end, and compiles much faster than <iterator>.

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_MODE {

template <class Fetch>
decltype(auto) as_input(Fetch fetch) {
  STEPPROF_DETAIL_SCOPE_AT(site_of([] {}, "next batch", 10, "", 0, Kind::kInput, false), kInput, "");
  return fetch();
}

template <class Position>
struct StepSentinel {
  mutable Position position;  // Some iterators compare only when not const.
};

template <class Position>
class StepIterator {
 public:
  template <class Begin>
  StepIterator(StepGuard& step, Begin begin) : step_(&step), position_(as_input(begin)) {}

  template <class End>
  bool operator!=(const StepSentinel<End>& end) {
    const bool more = as_input([&] { return static_cast<bool>(position_ != end.position); });
    if (!more) step_->abandon();
    return more;
  }

  decltype(auto) operator*() {
    return as_input([this]() -> decltype(auto) { return *position_; });
  }

  StepIterator& operator++() {
    step_->close_element();
    step_->open_for_element();
    as_input([this] { ++position_; });
    return *this;
  }

 private:
  StepGuard* step_;
  Position position_;
};

// Range is a reference for an lvalue, and the range itself for an rvalue. Leaving the loop ends the open step.
template <class Range>
class StepRange {
 public:
  explicit StepRange(Range&& range) : range_(std::forward<Range>(range)) {}
  StepRange(const StepRange&) = delete;
  StepRange& operator=(const StepRange&) = delete;
  ~StepRange() { step_.close_element(); }

  auto begin() {
    step_.close_element();
    step_.open_for_element();
    const auto first = [this] {
      using std::begin;
      return begin(range_);
    };
    return StepIterator<decltype(first())>(step_, first);
  }

  auto end() {
    using std::end;
    return StepSentinel<decltype(end(range_))>{end(range_)};
  }

 private:
  Range range_;
  StepGuard step_;
};

}  // namespace STEPPROF_DETAIL_MODE
}  // namespace stepprof::detail
