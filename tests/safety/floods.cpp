// More events, names, threads and depth than the caps have room for.
#include <sys/resource.h>

#include <fstream>
#include <optional>
#include <safety/support.hpp>

namespace {

// A field of /proc/self/status.
double memory_mb(const std::string& field) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != field) {
  }
  double kibibytes = 0;
  status >> kibibytes;
  return kibibytes / 1024;
}

// Records ten steps, each with a millisecond of input after step_body(n), and tells how far the memory rose.
template <class Body>
void measure_ten_steps(double events_in_body, Body step_body) {
  const double before_mb = memory_mb("VmRSS:");
  for (int n = 0; n < 10; ++n) {
    STEPPROF_STEP(n);
    step_body(n);
    STEPPROF_INPUT("next batch");
    harness::sleep_ms(1);
  }
  safety::stop_and_await_save();
  harness::tell({{"emitted", 10 * (events_in_body + 1)}, {"peak_mb", memory_mb("VmHWM:") - before_mb}});
}

// `size` events, with pauses for the collector: then it is the capture that fills, and not just the queue.
template <class Emit>
void flood(int size, Emit emit) {
  measure_ten_steps(size / 10.0, [&](int n) {
    for (int i = 0; i < size / 10; ++i) {
      emit(n * (size / 10) + i);
      if (i % 5000 == 0) harness::sleep_ms(2);
    }
  });
}

// 256 threads that live through all ten steps, and emit `scopes` each in the second.
template <class Body>
void beside_256_threads(int scopes, double events_in_body, Body step_body) {
  constexpr int kThreads = 256;
  std::atomic<int> started{0};
  std::atomic<int> done{0};
  std::atomic<int> step{0};
  const auto await_step = [&step](int n) {
    while (step < n) harness::sleep_ms(50);
  };
  std::thread pool([&] {
    safety::on_threads(kThreads, [&](int) {
      ++started;
      await_step(1);
      for (int i = 0; i < scopes; ++i) STEPPROF_SCOPE("task");
      ++done;
      await_step(10);
    });
  });
  safety::await([&] { return started == kThreads; });
  measure_ten_steps(kThreads * scopes / 10.0 + events_in_body, [&](int n) {
    step = n;
    if (n == 1) safety::await([&] { return done == kThreads; });
    step_body();
  });
  step = 10;
  pool.join();
}

}  // namespace

SCENARIO(flood_of_scopes) {
  flood(3000000, [](int) { STEPPROF_SCOPE("tiny"); });
}

SCENARIO(flood_of_input) {
  flood(1000000, [](int) { STEPPROF_INPUT("tiny"); });
}

SCENARIO(flood_of_values) {
  flood(1000000, [](int i) { STEPPROF_VALUE("loss", i); });
}

// Each byte of it grows to three when it is repaired.
SCENARIO(flood_of_text) {
  const std::string text(256, '\xff');
  flood(100000, [&text](int) { STEPPROF_SCOPE("sample", "a", text, "b", text); });
}

SCENARIO(million_names) {
  const std::string prefix(std::stoul(arguments.at(0)), 'x');
  flood(1000000, [&prefix](int i) { const stepprof::Scope scope(prefix + std::to_string(i)); });
}

SCENARIO(deep_nesting) {
  // Not by recursion: the stack is the program's memory, and would be measured as stepprof's.
  std::vector<std::optional<stepprof::Scope>> levels(10000);
  measure_ten_steps(1000, [&levels](int n) {
    if (n != 5) return;
    for (std::size_t i = 0; i < levels.size(); ++i) levels[i].emplace("level", static_cast<stepprof::Kind>(i % 3));
    for (auto level = levels.rbegin(); level != levels.rend(); ++level) level->reset();
  });
}

SCENARIO(busy_threads) {
  beside_256_threads(4000, 0, [] {});
}

SCENARIO(idle_threads) {
  beside_256_threads(1, 1000, [] {
    for (int i = 0; i < 1000; ++i) STEPPROF_SCOPE("layer");
  });
}

SCENARIO(thread_for_every_task) {
  measure_ten_steps(1500, [](int) {
    for (int batch = 0; batch < 150; ++batch) safety::on_threads(10, [](int) { STEPPROF_SCOPE("task"); });
  });
}

SCENARIO(flood_of_steps) {
  const double before_mb = memory_mb("VmRSS:");
  for (int n = 0; n < 20000; ++n) {
    STEPPROF_STEP(n);
    STEPPROF_COUNT("tokens", 1);
    for (int i = 0; i < 15; ++i) {
      { STEPPROF_INPUT("next batch"); }
      { STEPPROF_WAIT("all-reduce"); }
    }
    if (n % 100 == 0) harness::sleep_ms(2);
  }
  safety::stop_and_await_save();
  harness::tell({{"peak_mb", memory_mb("VmHWM:") - before_mb}});
}

SCENARIO(little_address_space) {
  const auto bytes = static_cast<rlim_t>(memory_mb("VmSize:") + std::stoi(arguments.at(0))) << 20U;
  const rlimit limit{bytes, bytes};
  ::setrlimit(RLIMIT_AS, &limit);
  for (int n = 0; n < 20; ++n) {
    STEPPROF_STEP(n);
    for (int i = 0; i < 20000; ++i) STEPPROF_SCOPE("tiny");
    harness::sleep_ms(2);
  }
}
