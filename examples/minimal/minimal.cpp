// The smallest useful loop. The sleeps stand in for a data loader and a model.
#include <chrono>
#include <stepprof/stepprof.hpp>
#include <thread>

static void load_batch() { std::this_thread::sleep_for(std::chrono::milliseconds(4)); }
static void train_on_batch() { std::this_thread::sleep_for(std::chrono::milliseconds(6)); }

int main() {
  for (int n = 0; n < 100; ++n) {
    STEPPROF_STEP(n);  // To the end of the block. This line alone gives an overview page.
    {
      STEPPROF_INPUT("load batch");  // Time spent making data, or waiting for it.
      load_batch();
    }
    STEPPROF_SCOPE("train");
    train_on_batch();
  }
}
