// A library that a test builds twice, with VERSION as 1 and 2. WITH_STEPS or WITH_C give it a back end too.
#if defined(WITH_STEPS)
#include <stepprof/stepprof.hpp>
#elif defined(WITH_C)
#include <stepprof/stepprof.h>
#endif
#include <stepprof/scope.hpp>

#if !defined(VERSION)
#define VERSION 1
#endif

// Its symbols are visible and it is inline, so g++ would make any static variable in it a unique symbol.
struct Layer {
  static int forward() {
#if defined(WITH_STEPS)
    STEPPROF_STEP(VERSION);
#elif defined(WITH_C)
    STEPPROF_C_SCOPE(STEPPROF_KIND_COMPUTE, "pushed");
    stepprof_value("from C", 1);
#endif
    STEPPROF_FUNCTION();
    STEPPROF_INPUT("load");
    STEPPROF_COUNT("items", 1);
    STEPPROF_CURVE("loss", VERSION);
    STEPPROF_ALLOC("arena", 8, 8);
    STEPPROF_FREE("arena", 8);
#if VERSION == 1
    STEPPROF_SCOPE("first build");
#else
    STEPPROF_SCOPE("second build");
#endif
    return VERSION;
  }
};

extern "C" int kernel() { return Layer::forward(); }
