// Measures how much the default settings slow a job down, by the wall clock.
//
//   job_speed LOOP PAIRS   runs the loop with and without stepprof in turn, and prints a line of JSON for each pair
//   job_speed LOOP long    runs it for two minutes, and prints what stepprof's threads used
#include <omp.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <functional>
#include <memory>
#include <mutex>
#include <numeric>
#include <stepprof/stepprof.hpp>
#include <string>
#include <thread>
#include <vector>

namespace {

using Step = std::function<void()>;

double now_s() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

// Each round takes about a nanosecond.
void compute(long rounds) {
  for (unsigned long i = 0, x = 1; i < static_cast<unsigned long>(rounds); ++i)
    __asm__ __volatile__("" : "+r"(x = x * x + i));
}

// Every core is busy, so whatever stepprof's threads use holds all workers up at the next barrier.
void openmp_step() {
  for (int layer = 0; layer < 4; ++layer) {
    STEPPROF_SCOPE("layer");
#pragma omp parallel
    compute(500000);
  }
}

void blocking_step() {
  {
    STEPPROF_INPUT("next batch");
    usleep(300);
  }
  compute(600000);
}

// Reference counts are plain additions only as long as the process has never had a second thread.
void single_threaded_step() {
  std::vector<std::shared_ptr<int>> copies(100, std::make_shared<int>(0));
  for (int round = 0; round < 1000; ++round) copies = std::vector<std::shared_ptr<int>>(copies);
}

// Two threads on one core hand work over 32 times in a step.
class Handoffs {
 public:
  Handoffs() {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof(one), &one);
    std::thread([this] {
      for (std::unique_lock lock(mutex_);; is_asked_ = false, changed_.notify_one()) {
        changed_.wait(lock, [this] { return is_asked_; });
        compute(2000);
      }
    }).detach();
  }

  void step() {
    for (int move = 0; move < 32; ++move) {
      std::unique_lock lock(mutex_);
      is_asked_ = true;
      changed_.notify_one();
      changed_.wait(lock, [this] { return !is_asked_; });
      compute(2000);
    }
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_asked_ = false;
};

struct StepTimes {
  double median;
  double mean;
};

StepTimes train(const Step& step, double seconds, bool is_marked) {
  std::vector<double> times;
  for (double last = now_s(), end = last + seconds; last < end;) {
    if (is_marked) {
      STEPPROF_STEP(times.size());
      step();
    } else {
      step();
    }
    const double now = now_s();
    times.push_back(now - std::exchange(last, now));
  }
  std::sort(times.begin(), times.end());
  return {times[times.size() / 2],
          std::accumulate(times.begin(), times.end(), 0.0) / static_cast<double>(times.size())};
}

// Each stretch with stepprof is the start of a job, when its capture is open and stacks are sampled most often.
void compare(const Step& step, int pairs) {
  for (int pair = 0; pair < pairs; ++pair) {
    const StepTimes without = train(step, 2, false);
    stepprof::Options options;
    options.steps = "auto";
    if (!stepprof::start(options).ok()) std::abort();
    const StepTimes with = train(step, 2, true);
    stepprof::stop();
    std::printf("{\"median\": %f, \"mean\": %f}\n", with.median / without.median, with.mean / without.mean);
  }
}

struct ThreadUse {
  double seconds = 0;
  double wake_ups = 0;
};

ThreadUse use_of_stepprof() {
  ThreadUse use;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    std::ifstream(task.path() / "comm") >> name;
    if (name.rfind("stepprof-", 0) != 0) continue;
    double running_ns = 0;
    double waiting_ns = 0;
    double turns = 0;
    std::ifstream(task.path() / "schedstat") >> running_ns >> waiting_ns >> turns;
    use = {use.seconds + running_ns / 1e9, use.wake_ups + turns};
  }
  return use;
}

// Two runs of two minutes differ by more than stepprof costs, so this counts the CPU time of its threads instead.
void run_long(const Step& step) {
  train(step, 60, true);
  const ThreadUse half = use_of_stepprof();
  train(step, 60, true);
  const ThreadUse all = use_of_stepprof();
  std::printf("{\"share\": %f, \"late_share\": %f, \"wake_ups\": %f}\n", all.seconds / 120,
              (all.seconds - half.seconds) / 60, (all.wake_ups - half.wake_ups) / 60);
}

Step loop_named(const std::string& name) {
  if (name == "openmp") return openmp_step;
  if (name == "blocking") return blocking_step;
  if (name == "single-threaded") return single_threaded_step;
  if (name != "handoffs") return nullptr;
  // It is never destroyed, because its thread waits until the process ends.
  static auto* const handoffs = new Handoffs;
  return [] { handoffs->step(); };
}

}  // namespace

int main(int argc, char** argv) {
  const Step step = argc == 3 ? loop_named(argv[1]) : nullptr;
  if (!step) {
    std::fputs("usage: job_speed openmp|blocking|handoffs|single-threaded PAIRS|long\n", stderr);
    return 2;
  }
  argv[2] == std::string("long") ? run_long(step) : compare(step, std::stoi(argv[2]));
}
