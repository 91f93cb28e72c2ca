// One loop that can be marked in each of the ways that stepprof offers.
#include <nvtx3/nvToolsExt.h>
#include <stepprof/stepprof.h>

#include <stepprof/stepprof.hpp>

#include "harness/scenario.hpp"

namespace {

// Calls body() inside a scope called "pause".
template <class Body>
void in_scope(const std::string& way, int kind, Body body) {
  if (way == "macros" && kind == STEPPROF_KIND_INPUT) {
    STEPPROF_INPUT("pause");
    body();
  } else if (way == "macros" && kind == STEPPROF_KIND_WAIT) {
    STEPPROF_WAIT("pause");
    body();
  } else if (way == "macros") {
    STEPPROF_ASIDE("pause");
    body();
  } else if (way == "c") {
    STEPPROF_C_SCOPE(kind, "pause");
    body();
  } else if (way == "pushed") {
    nvtxRangePushA("pause");
    body();
    nvtxRangePop();
  } else {
    const nvtxRangeId_t range = nvtxRangeStartA("pause");
    body();
    nvtxRangeEnd(range);
  }
}

template <class Body>
void in_step(const std::string& way, int n, Body body) {
  if (way == "macros") {
    STEPPROF_STEP(n);
    body();
  } else if (way == "c") {
    stepprof_begin_step(n);
    body();
    stepprof_end_step();
  } else {
    nvtxRangePushA("step");
    body();
    nvtxRangePop();
  }
}

}  // namespace

// The arguments are the way and the kind. Each step computes, and then sleeps for far longer in a scope of that kind.
SCENARIO(computes_then_sleeps) {
  const std::string& way = arguments.at(0);
  const std::string& name = arguments.at(1);
  const int kind = name == "input" ? STEPPROF_KIND_INPUT : name == "wait" ? STEPPROF_KIND_WAIT : STEPPROF_KIND_ASIDE;
  for (int n = 0; n < 12; ++n) {
    in_step(way, n, [&] {
      harness::spin_ms(5);
      in_scope(way, kind, [] { harness::sleep_ms(40); });
    });
  }
}
