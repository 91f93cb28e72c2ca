// A loop that uses each part of the interface, as a program or as a plugin.
#include <chrono>
#include <cstring>
#include <stepprof/stepprof.hpp>
#include <thread>

void forward(int layers);

namespace {

// From its bits, which -Ofast cannot reason away.
double not_a_number() {
  const volatile std::uint64_t opaque = 0x7ff8000000000000;
  const std::uint64_t bits = opaque;
  double number = 0;
  std::memcpy(&number, &bits, sizeof(number));
  return number;
}

void train_on(int batch) {
  {
    STEPPROF_INPUT("load");
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  forward(3);
  { STEPPROF_WAIT("all-reduce"); }
  { STEPPROF_ASIDE("checkpoint"); }
  const stepprof::Scope scope(stepprof::recording() ? "batch " + std::to_string(batch) : "");
  STEPPROF_COUNT("tokens", 64);
  STEPPROF_VALUE("loss", batch == 0 ? not_a_number() : 0.5);
}

}  // namespace

extern "C" __attribute__((visibility("default"))) void train() {
  for (const int batch : stepprof::steps(std::vector{0, 1})) train_on(batch);
  {
    STEPPROF_STEP(2);
    train_on(2);
  }
  stepprof::begin_step(3);
  train_on(3);
  stepprof::end_step();
}

#if !defined(AS_PLUGIN)
int main() {
  if (!stepprof::start().ok()) return 1;
  train();
  return stepprof::stop().files.size() == 1 ? 0 : 1;
}
#endif
