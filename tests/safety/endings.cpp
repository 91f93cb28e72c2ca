// Ways for a step, or the program, to end early, and disks that will not let it.
#include <pthread.h>

#include <csignal>
#include <cstdlib>
#include <safety/support.hpp>
#include <safety/write_gate.hpp>
#include <stdexcept>

SCENARIO(exceptions) {
  for (int n = 0; n < 6; ++n) {
    try {
      STEPPROF_STEP(n);
      if (n % 2 == 0) {
        STEPPROF_ASIDE("unwound aside");
        const stepprof::Scope scope("unwound input", stepprof::Kind::kInput);
        throw std::runtime_error("bad batch");
      }
      const auto throwing_argument = []() -> int { throw std::runtime_error("bad argument"); };
      STEPPROF_ASIDE("never opened", "value", throwing_argument());
    } catch (const std::runtime_error&) {
      STEPPROF_SCOPE("handler");
    }
  }
}

SCENARIO(exit_in_step) {
  safety::train(0, 4);
  STEPPROF_STEP(4);
  { STEPPROF_SCOPE("finished"); }
  STEPPROF_INPUT("cut short");
  if (arguments.at(0) == "main") std::exit(3);
  std::thread([] { std::exit(3); }).detach();
  safety::block_for_ever();
}

SCENARIO(pthread_exit_in_main) {
  safety::train(0, 2);
  std::thread([] {
    harness::sleep_ms(50);
    STEPPROF_SCOPE("last thread");
  }).detach();
  ::pthread_exit(nullptr);
}

// With a save so slow that, for a second or two, the saver and this thread are all that is left.
SCENARIO(stop_on_the_last_thread) {
  std::thread([] {
    safety::slow_down_writes();
    for (int n = 0; n < 3; ++n) {
      STEPPROF_STEP(n);
      for (int i = 0; i < 500; ++i) STEPPROF_SCOPE("sample", "text", std::string(256, 'x'));
    }
    stepprof::stop();
    harness::sleep_ms(200);
    std::exit(6);
  }).detach();
  ::pthread_exit(nullptr);
}

// Many programs do this, though exit() is not safe in a handler. Here it interrupts nothing but the step markers.
SCENARIO(exit_in_signal_handler) {
  std::signal(SIGALRM, [](int) { std::exit(4); });  // NOLINT(bugprone-signal-handler)
  safety::train(0, 8);
  ::ualarm(3000, 0);
  for (int n = 8;; ++n) {
    STEPPROF_STEP(n);
  }
}

SCENARIO(endless) {
  // A shell ignores it in the jobs that it puts in the background.
  std::signal(SIGINT, SIG_DFL);
  for (int n = 0;; ++n) {
    STEPPROF_STEP(n);
    {
      STEPPROF_INPUT("next batch");
      harness::sleep_ms(5);
    }
    harness::sleep_ms(5);
  }
}

SCENARIO(endless_on_a_slow_disk) {
  safety::slow_down_writes();
  harness::tell({{"ready", 1}});
  for (int n = 0;; ++n) safety::train(n, n + 1);
}

SCENARIO(stalled_writes) {
  safety::hold_writes();
  safety::train(0, 1);
  safety::await_held_write();
  int steps = 1;
  for (const double end = harness::now_ms() + 10000; harness::now_ms() < end; ++steps) {
    STEPPROF_STEP(steps);
    for (int i = 0; i < 20; ++i) {
      STEPPROF_SCOPE("layer");
    }
    harness::sleep_ms(10);
  }
  safety::release_writes();
  harness::tell({{"steps", steps}});
}

SCENARIO(writes_never_return) {
  safety::train(0, 3);
  safety::await([] { return ::access("saved", F_OK) == 0; });
  safety::hold_writes();
  safety::train(3, 6);
  if (arguments.at(0) == "stop") harness::tell({{"ok", stepprof::stop().ok()}});
  std::exit(5);
}
