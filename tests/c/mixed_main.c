/* Steps and scopes from C and from C++, each inside the other's. */
#include <stepprof/stepprof.h>

void cpp_forward(void);
void cpp_step(int n, void (*body)(void));

static void load(void) {
  stepprof_push(STEPPROF_KIND_INPUT, "load in C");
  stepprof_count("tokens", 1);
  stepprof_pop();
}

int main(void) {
  for (int n = 0; n < 4; n += 2) {
    cpp_step(n, load);
    stepprof_begin_step(n + 1);
    load();
    cpp_forward();
    stepprof_end_step();
  }
  return stepprof_stop();
}
