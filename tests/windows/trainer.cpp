// A DLL that holds the whole loop, and so the recorder.
#include <stepprof/stepprof.hpp>

extern "C" void run() {
  for (int n = 0; n < 5; ++n) STEPPROF_STEP(n);
}
