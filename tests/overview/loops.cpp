// Loops with known sleeps. Each tells, for every step, what its own clock saw.
#include <harness/scenario.hpp>
#include <stepprof/stepprof.hpp>

SCENARIO(known_sleeps) {
  for (int n = 0; n < 12; ++n) {
    const double begin = harness::now_ms();
    double input = 0;
    {
      STEPPROF_STEP(n);
      {
        STEPPROF_INPUT("next batch");
        input = harness::sleep_ms(4);
      }
      harness::sleep_ms(6);
    }
    harness::tell({{"n", n}, {"step_ms", harness::now_ms() - begin}, {"input_ms", input}});
  }
}
