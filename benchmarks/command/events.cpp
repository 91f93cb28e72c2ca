// Records a profile of the given number of scopes, a thousand to a step, for compare.py to read.
#include <cstdio>
#include <cstdlib>
#include <stepprof/stepprof.hpp>
#include <thread>

int main(int argc, char** argv) {
  const long events = argc == 2 ? std::strtol(argv[1], nullptr, 10) : 0;
  if (events < 1000) {
    std::fputs("Usage: command_events EVENTS (at least 1000)\n", stderr);
    return 2;
  }
  for (long step = 0; step < events / 1000; ++step) {
    STEPPROF_STEP(step);
    {
      // The pause lets the collector keep up on a busy machine.
      STEPPROF_INPUT("next batch");
      std::this_thread::sleep_for(std::chrono::microseconds(500));
    }
    for (int layer = 0; layer < 333; ++layer) {
      STEPPROF_SCOPE("layer", "index", layer);
      { STEPPROF_SCOPE("attention"); }
      { STEPPROF_SCOPE("feed forward"); }
    }
  }
  return stepprof::stop().ok() ? 0 : 1;
}
