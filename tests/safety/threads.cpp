// Threads that come and go, block, or outlast the program.
#include <pthread.h>

#include <safety/support.hpp>

SCENARIO(short_lived_threads) {
  for (int n = 0; n < 100; ++n) {
    STEPPROF_STEP(n);
    safety::on_threads(10, [n](int index) { STEPPROF_SCOPE("task", "id", 10 * n + index); });
  }
}

SCENARIO(blocked_thread) {
  static std::atomic<bool> is_blocked{false};
  safety::train(0, 1);
  std::thread([] {
    { STEPPROF_SCOPE("before blocking"); }
    STEPPROF_WAIT("for ever");
    is_blocked = true;
    safety::block_for_ever();
  }).detach();
  safety::await([] { return is_blocked.load(); });
  safety::train(1, 5);
}

SCENARIO(threads_record_through_exit) {
  static std::atomic<int> running{0};
  safety::train(0, 5);
  for (int index = 0; index < 3; ++index) {
    std::thread([] {
      { STEPPROF_SCOPE("first"); }
      ++running;
      for (;;) {
        STEPPROF_INPUT("prefetch", "text", "value");
        STEPPROF_COUNT("items", 1);
        harness::sleep_ms(0.05);
      }
    }).detach();
  }
  safety::await([] { return running == 3; });
}

namespace {

struct ScopeInDestructor {
  const char* name;
  ~ScopeInDestructor() { const stepprof::Scope scope(name); }
};

}  // namespace

SCENARIO(destructors) {
  // Made before the recorder, so destroyed after anything that the recorder could register at its start.
  static const ScopeInDestructor early{"early static"};
  thread_local const ScopeInDestructor on_main{"main's thread-local"};
  safety::train(0, 3);
  static const ScopeInDestructor late{"late static"};

  // Made after the recorder's key, so its destructor runs when the thread's state has been given up.
  pthread_key_t key{};
  ::pthread_key_create(&key, [](void*) { STEPPROF_INPUT("key destructor"); });
  safety::on_threads(4, [key](int) {
    thread_local const ScopeInDestructor on_worker{"worker's thread-local"};
    STEPPROF_SCOPE("worker");
    ::pthread_setspecific(key, &on_worker);
  });
}

SCENARIO(steps_move_between_threads) {
  for (int n = 0; n < 30; n += 3) safety::on_threads(1, [n](int) { safety::train(n, n + 3); });
}

SCENARIO(steps_on_two_threads) {
  for (int n = 0; n < 5; ++n) {
    STEPPROF_STEP(n);
    safety::on_threads(2, [](int) { safety::train(100, 102); });
  }
}

// Two threads start and stop, while others mark steps and scopes.
SCENARIO(restarts_under_load) {
  std::atomic<int> controllers{2};
  std::atomic<int> failures{0};
  safety::on_threads(5, [&](int index) {
    if (index < 2) {
      for (int round = 0; round < 6; ++round) {
        failures += stepprof::start().ok() ? 0 : 1;
        harness::sleep_ms(5);
        failures += stepprof::stop().ok() ? 0 : 1;
      }
      --controllers;
    }
    while (controllers > 0) {
      STEPPROF_STEP(index);
      STEPPROF_INPUT("load");
      const stepprof::Scope scope("named", stepprof::Kind::kWait);
      STEPPROF_COUNT("items", 1);
      STEPPROF_VALUE("loss", 1);
      harness::sleep_ms(0.2);
    }
  });
  harness::tell({{"failures", failures.load()}});
}
