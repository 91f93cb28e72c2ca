// A program of threads, steps and nested scopes, drawn from a seed. It keeps its own account of what it emitted, and of
// each step's breakdown, for pytest to compare with the profile.
#include <algorithm>
#include <array>
#include <random>
#include <safety/support.hpp>

namespace {

using stepprof::Kind;

class RandomThread {
 public:
  RandomThread(unsigned long seed, int max_burst) : random_(seed), max_burst_(max_burst) {}

  long emitted() const { return emitted_; }
  int below(int limit) { return static_cast<int>(random_() % static_cast<unsigned>(limit)); }

  void run_block(int depth = 0) {
    for (int left = 1 + below(4); left > 0; --left) run_statement(depth);
  }

  void run_step(int n) {
    spent_ms_ = {};
    doubt_ms_ = 0;
    last_ms_ = harness::now_ms();
    {
      STEPPROF_STEP(n);
      after_marker();
      run_block();
      before_marker();
    }
    after_marker();
    harness::tell({{"compute", spent_ms_[0]},
                   {"input", spent_ms_[1]},
                   {"wait", spent_ms_[2]},
                   {"aside", spent_ms_[3]},
                   {"doubt", doubt_ms_}});
  }

 private:
  void run_statement(int depth) {
    const int choice = below(depth < 5 ? 100 : 50);
    if (choice < 25) {
      harness::sleep_ms(0.05 * below(4));
    } else if (choice < 48) {
      STEPPROF_VALUE("loss", choice);
      ++emitted_;
    } else if (choice < 50) {
      burst();
    } else {
      before_marker();
      run_scope(static_cast<Kind>(below(4)), depth);
      after_marker();
      ++emitted_;
    }
  }

  // Large records, at full speed.
  void burst() {
    for (int left = below(max_burst_); left > 0; --left, ++emitted_) STEPPROF_SCOPE("burst", "a", text_, "b", text_);
  }

  void run_scope(Kind kind, int depth) {
    const auto inside = [&] {
      after_marker();
      ++open_[static_cast<std::size_t>(kind)];
      run_block(depth + 1);
      before_marker();
      --open_[static_cast<std::size_t>(kind)];
    };
    if (below(2) == 0) {
      const stepprof::Scope scope(std::string_view(text_).substr(0, static_cast<std::size_t>(below(300))), kind);
      inside();
    } else if (kind == Kind::kInput) {
      STEPPROF_INPUT("input");
      inside();
    } else if (kind == Kind::kWait) {
      STEPPROF_WAIT("wait", "depth", depth);
      inside();
    } else if (kind == Kind::kAside) {
      STEPPROF_ASIDE("aside");
      inside();
    } else {
      STEPPROF_SCOPE("work");
      inside();
    }
  }

  double lap_ms() {
    const double previous = std::exchange(last_ms_, harness::now_ms());
    return last_ms_ - previous;
  }

  // Time between markers has one class. Time within a marker may fall on either side of it.
  void before_marker() { spent_ms_[open_[3] > 0 ? 3 : open_[1] > 0 ? 1 : open_[2] > 0 ? 2 : 0] += lap_ms(); }
  void after_marker() { doubt_ms_ += lap_ms(); }

  std::mt19937_64 random_;
  int max_burst_;
  const std::string text_ = std::string(300, 't');
  long emitted_ = 0;
  std::array<int, 4> open_{};  // By Kind, as is the next.
  std::array<double, 4> spent_ms_{};
  double doubt_ms_ = 0;
  double last_ms_ = 0;
};

}  // namespace

SCENARIO(random_program) {
  const unsigned long seed = 1000 * std::stoul(arguments.at(0));
  const int max_burst = std::stoi(arguments.at(1));
  RandomThread trainer(seed, max_burst);
  std::atomic<long> emitted{0};
  std::vector<std::thread> workers;
  const int steps = 2 + trainer.below(20);
  for (int n = 0; n < steps; ++n) {
    trainer.run_step(n);
    if (trainer.below(3) != 0) continue;
    workers.emplace_back([&emitted, max_burst, worker_seed = seed + 1 + workers.size()] {
      RandomThread worker(worker_seed, max_burst);
      for (int blocks = worker.below(20); blocks > 0; --blocks) worker.run_block();
      emitted += worker.emitted();
    });
  }
  for (std::thread& worker : workers) worker.join();
  safety::stop_and_await_save();
  harness::tell({{"emitted", static_cast<double>(emitted + trainer.emitted())}});
}
