// What a loop's own clock says about a step. A thread can be preempted between any two clock reads, so each marker is
// timed from inside and from outside: the truth lies between the two, which are microseconds apart on a quiet machine.
#pragma once

#include <harness/scenario.hpp>
#include <stepprof/stepprof.hpp>

namespace overview {

struct Bounds {
  double least = 0;
  double most = 0;
};

class Stopwatch {
 public:
  explicit Stopwatch(double& total_ms) : total_ms_(total_ms) {}
  ~Stopwatch() { total_ms_ += harness::now_ms() - begin_ms_; }

 private:
  double& total_ms_;
  double begin_ms_ = harness::now_ms();
};

struct OwnClock {
  Bounds step;
  Bounds input;
  Bounds other;  // Waits and asides, which XProf calls "All others".

  void tell(int n) const {
    harness::tell({{"n", n},
                   {"step_least", step.least},
                   {"step_most", step.most},
                   {"input_least", input.least},
                   {"input_most", input.most},
                   {"other_least", other.least},
                   {"other_most", other.most}});
  }
};

}  // namespace overview

// Opens a marker, and adds its time to `bounds`.
#define TIMED(bounds, ...)                                                           \
  const overview::Stopwatch STEPPROF_DETAIL_JOIN(outside_, __LINE__)((bounds).most); \
  __VA_ARGS__;                                                                       \
  const overview::Stopwatch STEPPROF_DETAIL_JOIN(inside_, __LINE__)((bounds).least)

namespace overview {

inline constexpr int kSteps = 12;

template <class Body>
void timed_steps(int first, int end, Body body) {
  for (int n = first; n < end; ++n) {
    OwnClock clock;
    {
      TIMED(clock.step, STEPPROF_STEP(n));
      body(clock);
    }
    clock.tell(n);
  }
}

inline void load(OwnClock& clock, double ms) {
  TIMED(clock.input, STEPPROF_INPUT("next batch"));
  harness::sleep_ms(ms);
}

inline void load_and_train(OwnClock& clock) {
  load(clock, 4);
  STEPPROF_SCOPE("learn");
  harness::sleep_ms(6);
}

}  // namespace overview
