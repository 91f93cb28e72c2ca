// Steps and scopes that note, in script.jsonl, when they really began and ended.
#pragma once

#include <gpu/standin/gpu.hpp>
#include <harness/scenario.hpp>
#include <stepprof/stepprof.hpp>

namespace loops {

using standin::Gpu;
using standin::Operation;
using standin::Stream;

inline constexpr Stream kMain{0, 7};
inline constexpr std::uint64_t kBatchBytes = 4194304;

// The clock is read on both sides of stepprof's own readings. If the thread loses its core in between, the test knows
// by how much the two may differ.
class Bracket {
 public:
  Bracket(const char* topic, int number) : topic_(topic), number_(number) {}
  Bracket(const Bracket&) = delete;
  Bracket& operator=(const Bracket&) = delete;
  ~Bracket() {
    const double after = standin::now_ms();
    standin::Note note(topic_);
    note.number("n", number_).number("before", before_).number("begin", begin_).number("end", end_);
    note.number("after", after);
  }

  template <class Body>
  void around(Body body) {
    begin_ = standin::now_ms();
    body();
    end_ = standin::now_ms();
  }

 private:
  const char* topic_;
  int number_;
  double before_ = standin::now_ms();
  double begin_ = 0;
  double end_ = 0;
};

template <class Body>
void step(int n, Body body) {
  Bracket bracket("step", n);
  STEPPROF_STEP(n);
  bracket.around(body);
}

template <class Body>
void input(Body body) {
  Bracket bracket("input", 0);
  STEPPROF_INPUT("next batch");
  bracket.around(body);
}

template <class Body>
void aside(Body body) {
  Bracket bracket("aside", 0);
  STEPPROF_ASIDE("validation");
  bracket.around(body);
}

inline void load_batch(double ms) {
  input([ms] { harness::sleep_ms(ms); });
}

inline Gpu& loaded_gpu() {
  Gpu* gpu = standin::find_gpu();
  standin::require(gpu != nullptr, "the stand-in driver is not on LD_LIBRARY_PATH");
  return *gpu;
}

inline Gpu& initialized_gpu() {
  loaded_gpu().initialize();
  return loaded_gpu();
}

inline int number(const harness::Arguments& arguments, std::size_t index, int unset) {
  return index < arguments.size() ? std::stoi(arguments[index]) : unset;
}

// On an idle machine, 10 ms: 4 of waiting for a batch, 0.5 of copying it, and 5.5 in one kernel.
inline void starved_step(Gpu& gpu, int n, double input_ms = 4) {
  step(n, [&] {
    load_batch(input_ms);
    gpu.transfer(kMain, Operation::kCopyToDevice, kBatchBytes, 0.5);
    gpu.launch(kMain, {"_Z5trainPf", 5.5});
    gpu.synchronize(kMain);
  });
}

}  // namespace loops
