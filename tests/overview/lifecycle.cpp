// Loops for what is captured, and for where it goes.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <overview/own_clock.hpp>
#include <thread>

// Replaces the C library's, so that a test can choose the name.
extern "C" int gethostname(char* name, std::size_t size) noexcept {
  const char* chosen = std::getenv("TEST_HOST_NAME");
  std::snprintf(name, size, "%s", chosen != nullptr ? chosen : "trainer");
  return 0;
}

namespace overview {

void quick_step(std::int64_t label, double ms = 0.002) {
  STEPPROF_STEP(label);
  STEPPROF_INPUT("next batch");
  ms < 1 ? harness::spin_ms(ms) : harness::sleep_ms(ms);
}

void wait_for_file(const std::string& path) {
  for (int tries = 0; access(path.c_str(), F_OK) != 0; ++tries) {
    if (tries == 17000) std::_Exit(1);
    harness::sleep_ms(10);
  }
}

// COUNT [SLOW]: step number SLOW takes just over 10 s.
SCENARIO(quick_steps) {
  const int slow = arguments.size() > 1 ? std::stoi(arguments[1]) : -1;
  for (int n = 0; n < std::stoi(arguments[0]); ++n) n == slow ? quick_step(n, 10200) : quick_step(n);
}

SCENARIO(labels) {
  for (const std::string& label : arguments) quick_step(std::stoll(label));
}

SCENARIO(empty_steps) {
  for (int n = 0; n < 1000; ++n) STEPPROF_STEP(n);
}

SCENARIO(scopes_only) {
  int evaluated = 0;
  {
    STEPPROF_INPUT("next batch");
    STEPPROF_SCOPE("work", "count", ++evaluated);
  }
  harness::tell({{"evaluated", evaluated}, {"recording", stepprof::recording()}});
}

SCENARIO(no_finished_step) {
  stepprof::start({});
  OwnClock clock;
  load(clock, 20);
  clock.tell(0);
}

SCENARIO(cut_short) {
  timed_steps(0, 3, load_and_train);
  STEPPROF_STEP(3);
  harness::sleep_ms(1);
  std::exit(0);
}

SCENARIO(steps_on_two_threads) {
  timed_steps(0, 4, [](OwnClock&) { std::thread([] { quick_step(99); }).join(); });
}

// Three threads in turn: the first ends, and the second stays but marks no more steps.
SCENARIO(steps_change_thread) {
  std::thread([] { quick_step(0); }).join();
  quick_step(1);
  harness::sleep_ms(1100);
  std::thread([] { quick_step(2); }).join();
}

// LOGDIR STEPS for each start(), which five steps follow. After stop() come five more.
SCENARIO(starts) {
  int n = 0;
  for (std::size_t i = 0; i < arguments.size(); i += 2) {
    stepprof::Options options;
    options.logdir = arguments[i];
    options.steps = arguments[i + 1];
    const stepprof::Result started = stepprof::start(options);
    if (!started.ok()) std::printf("refused: %s\n", started.error.c_str());
    for (int left = 5; left > 0; --left) quick_step(n++);
  }
  for (const std::string& file : stepprof::stop().files) std::printf("file: %s\n", file.c_str());
  for (int left = 5; left > 0; --left) quick_step(n++);
}

SCENARIO(changes_folder) {
  quick_step(0);
  if (chdir(arguments[0].c_str()) != 0) std::_Exit(1);
  quick_step(1);
}

// FILE [SCOPES]: four steps, a pause until the file exists, and eight with much more input and that many scopes each.
SCENARIO(held) {
  timed_steps(0, 4, load_and_train);
  {
    STEPPROF_ASIDE("pause");
    wait_for_file(arguments[0]);
  }
  const int scopes = arguments.size() > 1 ? std::stoi(arguments[1]) : 0;
  timed_steps(4, kSteps, [scopes](OwnClock& clock) {
    for (int i = 0; i < scopes; ++i) STEPPROF_SCOPE("tiny");
    load(clock, 40);
  });
}

// Root can write to any folder, so this gives root up first.
SCENARIO(held_as_plain_user) {
  constexpr uid_t kNobody = 65534;
  if (geteuid() == 0 && setuid(kNobody) != 0) std::_Exit(1);
  scenario_held(arguments);
}

}  // namespace overview
