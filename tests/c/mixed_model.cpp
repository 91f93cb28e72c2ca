// The C++ half of mixed_main.c.
#include <stepprof/stepprof.h>

#include <stepprof/stepprof.hpp>

extern "C" void cpp_forward() {
  STEPPROF_SCOPE("forward in C++");
  STEPPROF_COUNT("tokens", 10);
  stepprof_push(STEPPROF_KIND_COMPUTE, "C called from C++");
  stepprof_pop();
}

extern "C" void cpp_step(int n, void (*body)()) {
  STEPPROF_STEP(n);
  body();
  cpp_forward();
}
