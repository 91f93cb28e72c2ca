#include <stepprof/stepprof.h>

int main(void) {
  for (int n = 0; n < 4; ++n) {
    stepprof_begin_step(n);
    stepprof_push(STEPPROF_KIND_INPUT, "from C");
    stepprof_pop();
    stepprof_end_step();
  }
  return 0;
}
