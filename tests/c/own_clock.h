/* A loop's own clock, for C and C++. It is read on both sides of each mark, so if the thread loses its core in between,
 * the test knows by how much a profile may differ. */
#ifndef STEPPROF_TESTS_OWN_CLOCK_H
#define STEPPROF_TESTS_OWN_CLOCK_H

/* NOLINTBEGIN(modernize-*): this is C. */
#include <stdio.h>
#include <time.h>

typedef struct {
  double before, begin, end, after;
} Readings;

static inline double clock_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static inline void pause_ms(long ms) {
  const struct timespec time = {ms / 1000, ms % 1000 * 1000000};
  nanosleep(&time, NULL);
}

#define OPENING(readings, mark) ((readings).before = clock_ms(), (void)(mark), (readings).begin = clock_ms())
#define CLOSING(readings, mark) ((readings).end = clock_ms(), (void)(mark), (readings).after = clock_ms())

static inline void tell_step(int n, Readings step, Readings input) {
  printf("{\"n\": %d, \"step\": [%f, %f, %f, %f], \"input\": [%f, %f, %f, %f]}\n", n, step.before, step.begin, step.end,
         step.after, input.before, input.begin, input.end, input.after);
  fflush(stdout);
}
/* NOLINTEND(modernize-*) */

#endif
