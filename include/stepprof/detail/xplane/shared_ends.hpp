// Finds the scopes that end together with their parent, which is common where the clock's tick is 40 ns or more.
//
// XProf's op tables would leave such a scope out, and count its time as the parent's own. So it is written as ending
// a picosecond before its parent does.
#pragma once

#include <algorithm>
#include <stepprof/detail/analysis/model/trace.hpp>
#include <stepprof/detail/xplane/plane_writer.hpp>

namespace stepprof::detail::xplane {
inline namespace STEPPROF_DETAIL_BACKEND {

class SharedEnds {
 public:
  // Parents come first in them.
  explicit SharedEnds(const Vector<Event>& events) : next_(events.data()), end_(next_ + events.size()) {}

  // The next such scope, or the end of the events.
  __attribute__((noinline, flatten)) const Event* find_next() {
    for (const Event* event = next_; event != end_; ++event) {
      while (parent_.end_ns <= event->begin_ns && !outer_.empty()) {
        parent_ = outer_.back();
        outer_.pop_back();
      }
      const bool is_shared = event->end_ns == parent_.end_ns;
      if (is_shared || (event + 1 != end_ && event[1].begin_ns < event->end_ns)) {
        outer_.push_back(parent_);
        parent_ = {event->end_ns, is_shared ? parent_.early_ps + 1 : 0};
      }
      if (is_shared) return (next_ = event + 1) - 1;
    }
    return next_ = end_;
  }

  // For the scope just found. Rounding to a nanosecond undoes it.
  int early_ps() const noexcept { return std::min<int>(parent_.early_ps, kPicosPerNano / 2 - 1); }

 private:
  struct Parent {
    Nanos end_ns;
    int early_ps;
  };

  const Event* next_;
  const Event* end_;
  Parent parent_{kForever, 0};
  Vector<Parent> outer_;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::xplane
