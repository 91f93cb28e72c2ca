// Loops with one marker, whose functions only stacks can tell apart. The first argument is the sandbox.
#include <fcntl.h>
#include <omp.h>

#include <stepprof/stepprof.hpp>
#include <thread>

#include "harness/scenario.hpp"
#include "stacks/sandbox.hpp"
#include "stacks/work.hpp"

// Each step waits for a byte from another thread, and then computes in two functions.
SCENARIO(slow_loader) {
  constexpr int kSteps = 40;
  enter_sandbox(arguments.at(0));
  const Work& work = arguments.size() > 1 && arguments[1] == "debug" ? debug::kWork : release::kWork;
  int requests[2];
  int batches[2];
  if (pipe(requests) != 0 || pipe(batches) != 0) std::abort();
  std::thread producer([&] {
    for (char byte = 0; read(requests[0], &byte, 1) == 1 && usleep(12000) == 0 && write(batches[1], &byte, 1) == 1;)
      continue;
  });
  double load = 0;
  double forward = 0;
  double backward = 0;
  for (int n = 0; n < kSteps; ++n) {
    STEPPROF_STEP(n);
    const double begin = harness::now_ms();
    if (write(requests[1], "", 1) != 1) std::abort();
    work.load(batches[0]);
    load += harness::now_ms() - begin;
    forward += work.forward(15);
    backward += work.backward(5);
  }
  close(requests[1]);
  producer.join();
  harness::tell({{"load", load / kSteps}, {"forward", forward / kSteps}, {"backward", backward / kSteps}});
}

// A step as long as the usual period, which a fixed period would always sample in the same half.
SCENARIO(in_time_with_the_sampler) {
  for (int n = 0; n < 200; ++n) {
    STEPPROF_STEP(n);
    release::kWork.backward(5 - release::kWork.forward(2.5));
  }
}

// The worker marks nothing, and has all the work.
SCENARIO(openmp) {
  enter_sandbox(arguments.at(0));
  double worker = 0;
  constexpr int kSteps = 30;
  for (int n = 0; n < kSteps; ++n) {
    STEPPROF_STEP(n);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) worker += release::kWork.forward(20);
  }
  harness::tell({{"worker", worker / kSteps}});
}

SCENARIO(thread_for_each_step) {
  enter_sandbox(arguments.at(0));
  double worker = 0;
  const int steps = std::stoi(arguments.at(1));
  for (int n = 0; n < steps; ++n) {
    STEPPROF_STEP(n);
    std::thread([&] { worker += release::kWork.forward(8); }).join();
  }
  harness::tell({{"worker", worker / steps}});
}

SCENARIO(in_the_kernel) {
  enter_sandbox(arguments.at(0));
  const int random = open("/dev/urandom", O_RDONLY);
  static char bytes[1 << 20];
  for (int n = 0; n < 30; ++n) {
    STEPPROF_STEP(n);
    for (int i = 0; i < 4; ++i) {
      if (read(random, bytes, sizeof(bytes)) < 0) std::abort();
    }
    release::kWork.forward(2);
  }
}
