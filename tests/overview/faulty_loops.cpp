// Loops with one fault each. `faulty_loops FAULT SANDBOX [fixed]` runs one, with or without its fix, and tells what its
// own clocks read for a mean step.
#include <sched.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <harness/optimiser.hpp>
#include <harness/thread_clocks.hpp>
#include <mutex>
#include <stacks/sandbox.hpp>
#include <stepprof/stepprof.hpp>
#include <thread>

namespace {

using harness::cpu_ms;
using harness::run_queue_ms;

// What a hypervisor has taken from all cores. A thread's own clocks count it neither as running nor as waiting.
double stolen_ms() {
  std::ifstream stat("/proc/stat");
  std::string label;
  double ticks = 0;
  stat >> label;
  for (int column = 0; column < 8; ++column) stat >> ticks;
  return ticks * 1e3 / static_cast<double>(::sysconf(_SC_CLK_TCK));
}

bool is_fixed(const harness::Arguments& arguments) { return !arguments.empty() && arguments.back() == "fixed"; }

// The first step is set apart, as stepprof does.
template <class Body>
void train(const harness::Arguments& arguments, Body body) {
  constexpr int kSteps = 61;
  enter_sandbox(arguments.at(0));
  double wall = 0;
  double cpu = 0;
  double queued = 0;
  const double stolen = stolen_ms();
  for (int n = 0; n < kSteps; ++n) {
    if (n == 1) wall = harness::now_ms(), cpu = cpu_ms(), queued = run_queue_ms();
    STEPPROF_STEP(n);
    body(n);
  }
  const double measured = kSteps - 1;
  harness::tell({{"step", (harness::now_ms() - wall) / measured},
                 {"running", (cpu_ms() - cpu) / measured},
                 {"runnable", (run_queue_ms() - queued) / measured},
                 {"stolen", (stolen_ms() - stolen) / measured}});
}

}  // namespace

// Outside any unnamed namespace, so that these have the names that the tests look for.
FRAME void multiply(double ms) {
  volatile double sum = 1;
  for (const double until = cpu_ms() + ms; cpu_ms() < until;) {
    for (int i = 0; i < 10000; ++i) sum = sum * 1.0000001;
  }
}

struct Loader {
  int ends[2] = {};

  FRAME bool next() const {
    char batch = 0;
    return ::read(ends[0], &batch, 1) == 1;
  }
};

FRAME void update_shared(std::mutex& weights) { const std::lock_guard<std::mutex> lock(weights); }

SCENARIO(healthy) {
  train(arguments, [](int) { multiply(8); });
}

// A server that takes 10 ms to answer, and a step that sleeps, so that a busy machine stretches neither. The fix asks
// for a batch one step ahead.
SCENARIO(slow_loader) {
  Loader loader;
  int requests[2] = {};
  if (::pipe(loader.ends) != 0 || ::pipe(requests) != 0) return;
  std::thread server([&] {
    for (char request = 0; ::read(requests[0], &request, 1) == 1;) {
      harness::sleep_ms(10);
      if (::write(loader.ends[1], &request, 1) != 1) return;
    }
  });
  const auto ask = [&] { return ::write(requests[1], "?", 1) == 1; };
  if (is_fixed(arguments)) ask();
  train(arguments, [&](int) {
    if (ask() && loader.next()) harness::sleep_ms(11);
  });
  ::close(requests[1]);
  server.join();
}

// The shares sleep, so that a machine with few cores does not blur them.
SCENARIO(imbalance) {
  const auto share = [&](int thread) {
    STEPPROF_SCOPE("head");
    harness::sleep_ms(is_fixed(arguments) ? 8 : thread == 3 ? 20 : 4);
  };
  train(arguments, [&](int) {
    STEPPROF_SCOPE("attention");
    std::thread team[] = {std::thread(share, 1), std::thread(share, 2), std::thread(share, 3)};
    share(0);
    for (std::thread& thread : team) thread.join();
  });
}

SCENARIO(checkpoint) {
  train(arguments, [&](int n) {
    multiply(5);
    if (n % 10 != 5 || is_fixed(arguments)) return;
    STEPPROF_ASIDE("checkpoint");
    harness::sleep_ms(100);
  });
}

// In each step a logger takes the lock, and holds it while it writes. The fix lets go first.
SCENARIO(lock) {
  std::mutex weights;
  std::vector<std::thread> loggers;
  train(arguments, [&](int) {
    std::atomic<bool> is_held{false};
    loggers.emplace_back([&] {
      std::unique_lock<std::mutex> lock(weights);
      is_held = true;
      if (is_fixed(arguments)) lock.unlock();
      harness::sleep_ms(12);
    });
    while (!is_held) harness::sleep_ms(0.05);
    update_shared(weights);
    multiply(5);
  });
  for (std::thread& logger : loggers) logger.join();
}

// On one core, beside two threads that poll. The fix has them sleep.
SCENARIO(oversubscription) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(static_cast<std::size_t>(::sched_getcpu()), &one);
  ::sched_setaffinity(0, sizeof(one), &one);
  std::atomic<bool> is_done{false};
  const auto poll = [&] {
    while (!is_done) is_fixed(arguments) ? static_cast<void>(harness::sleep_ms(5)) : multiply(0.1);
  };
  std::thread pollers[] = {std::thread(poll), std::thread(poll)};
  train(arguments, [](int) { multiply(6); });
  is_done = true;
  for (std::thread& poller : pollers) poller.join();
}

SCENARIO(blocked_in_scope) {
  train(arguments, [](int) {
    {
      STEPPROF_INPUT("next batch");
      harness::sleep_ms(0.5);
    }
    STEPPROF_SCOPE("update");
    harness::sleep_ms(20);
  });
}
