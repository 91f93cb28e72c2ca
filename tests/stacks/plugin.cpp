// A library that is loaded and unloaded, stripped and damaged. It is built twice, with two names for HIDDEN.
#include <unistd.h>

#include "harness/optimiser.hpp"

FRAME static void HIDDEN() {
  usleep(20000);
  KEEP(0);
}

extern "C" void plugin_work() {
  HIDDEN();
  KEEP(0);
}
