/* Calls every function. */
#include <stepprof/stepprof.h>

int main(void) {
  if (stepprof_start("stepprof-logs", "all") != 0) return 1;
  for (int n = 0; n < 4; ++n) {
    stepprof_begin_step(n);
    stepprof_push(STEPPROF_KIND_INPUT, "next batch");
    stepprof_pop();
    stepprof_count("tokens", 64);
    stepprof_value("loss", 0.5);
    stepprof_end_step();
  }
  return stepprof_stop();
}
