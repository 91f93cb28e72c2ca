#include <stdio.h>
#include <stepprof/stepprof.h>

int main(void) {
  printf("%d.%d.%d\n", STEPPROF_VERSION_MAJOR, STEPPROF_VERSION_MINOR, STEPPROF_VERSION_PATCH);
  printf("%s\n%s\n", STEPPROF_VERSION_STRING, FOUND_VERSION);
  return 0;
}
