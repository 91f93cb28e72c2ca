// Programs that do what could trip a sampler up.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <stepprof/stepprof.hpp>
#include <thread>

#include "harness/optimiser.hpp"
#include "harness/thread_clocks.hpp"
#include "stacks/sandbox.hpp"
#include "stacks/work.hpp"

namespace {

constexpr int kDescriptors = 1024;

bool is_open(int descriptor) { return fcntl(descriptor, F_GETFD) >= 0; }

int count_open(int from, int to) {
  int count = 0;
  for (int descriptor = from; descriptor < to; ++descriptor) count += is_open(descriptor) ? 1 : 0;
  return count;
}

void run_steps(int count) {
  for (int n = 0; n < count; ++n) {
    STEPPROF_STEP(n);
    release::kWork.forward(5);
    harness::sleep_ms(5);
  }
}

std::atomic<int> signals_seen{0};

FRAME void recurse(int depth) {
  if (depth > 0) {
    recurse(depth - 1);
  } else {
    release::kWork.forward(5);
    harness::sleep_ms(5);
  }
  KEEP(0);
}

}  // namespace

// The arguments are a number of steps, and libraries. It loads each in turn for that long, so all get the same address.
SCENARIO(plugins) {
  const int steps = std::stoi(arguments.at(0));
  for (const std::string& path : harness::Arguments(arguments.begin() + 1, arguments.end())) {
    void* library = dlopen(path.c_str(), RTLD_NOW);
    if (library == nullptr) std::abort();
    const double begin = harness::blocked_ms();
    for (int n = 0; n < steps; ++n) {
      STEPPROF_STEP(n);
      reinterpret_cast<void (*)()>(dlsym(library, "plugin_work"))();
    }
    harness::tell({{"blocked", harness::blocked_ms() - begin}});
    dlclose(library);
  }
}

// Takes every number that stepprof holds for a pipe of its own, which must then stay open and unread.
SCENARIO(reuses_descriptors) {
  enter_sandbox(arguments.at(0));
  run_steps(10);
  int ends[2];
  if (pipe(ends) != 0 || write(ends[1], "x", 1) != 1) std::abort();
  std::vector<int> taken;
  for (int descriptor = kDescriptors / 2; descriptor < kDescriptors; ++descriptor) {
    if (is_open(descriptor)) taken.push_back(dup2(ends[0], descriptor));
  }
  for (int n = 0; n < 20; ++n) {
    STEPPROF_STEP(n);
    release::kWork.backward(5);
    debug::kWork.call_through_frames([] { usleep(5000); }, 16);
  }
  stepprof::stop();
  int kept = 0;
  for (const int descriptor : taken) kept += is_open(descriptor) ? 1 : 0;
  char byte = 0;
  harness::tell({{"taken", taken.size()},
                 {"kept", kept},
                 {"left_open", count_open(kDescriptors / 2, kDescriptors) - kept},
                 {"unread", read(ends[0], &byte, 1)}});
}

SCENARIO(without_standard_input) {
  enter_sandbox(arguments.at(0));
  close(STDIN_FILENO);
  int seen_open = 0;
  for (int n = 0; n < 20; ++n) {
    run_steps(1);
    seen_open += is_open(STDIN_FILENO) ? 1 : 0;
  }
  harness::tell({{"seen_open", seen_open}});
}

SCENARIO(forks) {
  enter_sandbox(arguments.at(0));
  run_steps(10);
  const pid_t child = fork();
  if (child == 0) {
    run_steps(3);
    std::exit(count_open(kDescriptors / 2, kDescriptors));
  }
  int status = -1;
  waitpid(child, &status, 0);
  run_steps(10);
  harness::tell({{"status", status}});
}

// A new thread after the filter would need a new perf event.
SCENARIO(filtered_later) {
  run_steps(10);
  enter_sandbox("killing");
  std::thread worker([] { release::kWork.backward(100); });
  run_steps(20);
  worker.join();
}

// It counts the signals that its own handler gets.
SCENARIO(handles_the_signal) {
  enter_sandbox("refusing");
  std::signal(SIGURG, [](int) { ++signals_seen; });
  run_steps(20);
  harness::tell({{"signals", signals_seen}});
}

SCENARIO(deep_recursion) {
  for (int n = 0; n < 20; ++n) {
    STEPPROF_STEP(n);
    recurse(2000);
  }
}

// Far more threads than there is room for. With so many, each is sampled after up to 67 ms of its CPU time, so the
// steps go on until all have used well over that.
SCENARIO(many_threads) {
  std::vector<std::thread> threads(24);
  std::atomic<std::size_t> working{threads.size()};
  std::atomic<bool> is_over{false};
  run_steps(1);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int turn = 0; turn < 30; ++turn) release::kWork.backward(4), usleep(30000);
      --working;
      while (!is_over) usleep(30000);
    });
  }
  while (working > 0) run_steps(1);
  stepprof::stop();
  is_over = true;
  for (std::thread& thread : threads) thread.join();
}

#if defined(__x86_64__)
// Its unwind table says that it keeps the stack as it found it, but it pushes rubbish, as hand-written kernels do.
__asm__(
    ".text\n.type lying_kernel, @function\nlying_kernel:\n.cfi_startproc\n"
    "push %rsi\n1: dec %rdi\njnz 1b\npop %rsi\nret\n"
    ".cfi_endproc\n.size lying_kernel, .-lying_kernel\n");
extern "C" void lying_kernel(long turns, std::uintptr_t rubbish);

SCENARIO(bad_frames) {
  enter_sandbox(arguments.at(0));
  const unsigned char loop[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};  // dec rdi; jnz; ret
  void* generated = mmap(nullptr, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::memcpy(generated, loop, sizeof(loop));
  for (int n = 0; n < 30; ++n) {
    STEPPROF_STEP(n);
    const auto code = reinterpret_cast<std::uintptr_t>(&run_steps);
    lying_kernel(10'000'000, n % 2 == 0 ? code + static_cast<unsigned>(n) : 0x1234567ULL << n);
    reinterpret_cast<void (*)(long)>(generated)(10'000'000);
  }
}
#endif
