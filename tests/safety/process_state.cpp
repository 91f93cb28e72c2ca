// Programs that depend on what stepprof shares with them: the allocator, descriptors and floating-point state.
#include <fcntl.h>
#include <stepprof/stepprof.h>
#include <sys/prctl.h>

#include <cfenv>
#include <clocale>
#include <cmath>
#include <limits>
#include <safety/support.hpp>

// NOLINTBEGIN(readability-identifier-naming)
extern "C" void* __libc_malloc(std::size_t);
extern "C" void* __libc_calloc(std::size_t, std::size_t);
extern "C" void* __libc_realloc(void*, std::size_t);
// NOLINTEND(readability-identifier-naming)

namespace {

std::atomic<int> calls_from_stepprof{0};

void* count_call(void* memory) {
  char thread[16] = {};
  ::prctl(PR_GET_NAME, thread);
  if (std::string_view(thread).substr(0, 9) == "stepprof-") ++calls_from_stepprof;
  return memory;
}

}  // namespace

extern "C" void* malloc(std::size_t bytes) noexcept { return count_call(__libc_malloc(bytes)); }
extern "C" void* calloc(std::size_t count, std::size_t bytes) noexcept {
  return count_call(__libc_calloc(count, bytes));
}
extern "C" void* realloc(void* old, std::size_t bytes) noexcept { return count_call(__libc_realloc(old, bytes)); }

namespace net {

template <int kIndex>
__attribute__((noinline)) void layer() {
  ::usleep(2000);
  __asm__ __volatile__("");  // Keeps the call from becoming a jump.
}

}  // namespace net

// Past its first 32 keys, the C library allocates a thread's storage. With a locale, it does so to translate errors.
SCENARIO(own_allocator) {
  for (int i = 0; i < 40; ++i) {
    pthread_key_t key{};
    ::pthread_key_create(&key, nullptr);
  }
  std::setlocale(LC_ALL, "C.UTF-8");
  for (int n = 0; n < 150; ++n) {
    STEPPROF_STEP(n);
    net::layer<3>();
  }
  stepprof::stop();
  harness::tell({{"calls", calls_from_stepprof.load()}});
}

// It runs for long enough to meet several saves, polls and readings of /proc.
SCENARIO(reopens_standard_input) {
  int misplaced = 0;
  const double end = harness::now_ms() + 1500;
  for (int n = 0; harness::now_ms() < end; ++n) {
    STEPPROF_STEP(n);
    for (int i = 0; i < 2000; ++i) {
      ::close(STDIN_FILENO);
      const int input = ::open("/dev/null", O_RDONLY);
      if (input != STDIN_FILENO) ++misplaced, ::close(input);
    }
  }
  stepprof::stop();
  int open_now = 0;
  for (int descriptor = 0; descriptor < 1024; ++descriptor) open_now += ::fcntl(descriptor, F_GETFD) >= 0 ? 1 : 0;
  harness::tell({{"misplaced", misplaced}, {"open", open_now}});
}

// With the argument "traps", any exception ends the program. Otherwise it looks for their flags.
SCENARIO(extreme_numbers) {
  using Limits = std::numeric_limits<double>;
  const double numbers[] = {1e300,
                            -1e300,
                            1e-300,
                            Limits::max(),
                            Limits::max(),
                            Limits::infinity(),
                            Limits::quiet_NaN(),
                            Limits::signaling_NaN(),
                            0.1,
                            0};
  const volatile long double huge = std::numeric_limits<long double>::max();
  std::feclearexcept(FE_ALL_EXCEPT);
  if (arguments.at(0) == "traps") ::feenableexcept(FE_ALL_EXCEPT);
  for (int n = 0; n < 30; ++n) {
    STEPPROF_STEP(n);
    for (const double number : numbers) {
      STEPPROF_CURVE("curve", number);
      STEPPROF_VALUE("value", number);
      STEPPROF_COUNT("count", number);
      stepprof_curve("curve from C", number);
      STEPPROF_INPUT("load", "number", number, "huge", huge);
      ::usleep(100);
    }
    STEPPROF_CURVE("huge", huge);
  }
  const bool was_saved = stepprof::stop().ok();
  const int raised = std::fetestexcept(FE_ALL_EXCEPT);
  ::fedisableexcept(FE_ALL_EXCEPT);
  harness::tell({{"raised", raised}, {"saved", was_saved}});
}

// The argument says what becomes of descriptor 2 after the first steps.
SCENARIO(replaces_stderr) {
  const std::string& how = arguments.at(0);
  safety::train(0, 3);
  if (how == "closed") {
    ::close(STDERR_FILENO);
    if (::open("weights.bin", O_WRONLY | O_CREAT, 0644) != STDERR_FILENO || ::write(STDERR_FILENO, "weights", 7) != 7)
      std::abort();
  } else if (std::freopen("job.log", how == "appended" ? "a" : "w", stderr) == nullptr) {
    std::abort();
  }
  safety::train(3, 6);
}

// Steps this short tear every copy of the job's statistics that another thread makes.
SCENARIO(tiny_steps_until_killed) {
  for (long n = 0;; ++n) STEPPROF_STEP(n);
}

SCENARIO(starts_again_and_again) {
  for (int start = 0; start < 140; ++start) {
    stepprof::start();
    safety::train(0, 1);
  }
}
