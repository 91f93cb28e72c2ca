// A small job, drawn from a seed, that does the things that real ones do around a profiler. Built with and without
// stepprof, it must print the same, leave the same files, and end in the same way.
#include <fcntl.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <random>
#include <stepprof/stepprof.hpp>
#include <string>
#include <thread>

// NOLINTBEGIN(readability-identifier-naming)
extern "C" void* __libc_malloc(std::size_t);
extern "C" void* __libc_calloc(std::size_t, std::size_t);
extern "C" void __libc_free(void*);
// NOLINTEND(readability-identifier-naming)

namespace {

std::mutex heap_lock;
std::atomic<bool> heap_has_scopes{false};
std::atomic<bool> has_main_ended{false};
thread_local int signal_in_heap = 0;

// Once main() has ended, one of stepprof's threads has to start the exit.
void forbid_stepprofs_threads() {
  char thread[16] = {};
  ::prctl(PR_GET_NAME, thread);
  if (std::strncmp(thread, "stepprof-", 9) == 0 && !has_main_ended) ::_exit(91);
}

template <class Call>
void* in_heap(Call call) {
  forbid_stepprofs_threads();
  const std::lock_guard<std::mutex> lock(heap_lock);
  if (signal_in_heap != 0) std::raise(signal_in_heap);
  if (!heap_has_scopes) return call();
  STEPPROF_SCOPE("heap");
  STEPPROF_WAIT("for the heap");
  return call();
}

[[maybe_unused]] void* reported(void* memory, std::size_t bytes) {
  STEPPROF_ALLOC("heap", memory, bytes);
  return memory;
}

// Not through stdio, whose buffer a child would inherit.
void print(const char* what, long value) {
  char line[64];
  const int size = std::snprintf(line, sizeof(line), "%s %ld\n", what, value);
  if (::write(STDOUT_FILENO, line, static_cast<std::size_t>(size)) < 0) ::_exit(90);
}

void allocate(std::size_t bytes) {
  void* volatile memory = std::malloc(bytes);
  print("allocated", memory != nullptr ? 1 : 0);
  std::free(memory);
}

void limit(int resource, rlim_t value) {
  const rlimit both{value, value};
  ::setrlimit(resource, &both);
}

class Job {
 public:
  // A job that `is_gentle` leaves alone what a sanitizer needs for itself: the heap, descriptors, address space, the
  // main thread, and a forked child's exit.
  Job(unsigned long seed, bool is_gentle) : random_(seed), is_gentle_(is_gentle) {}

  int run() {
    heap_has_scopes = one_in(2);
    if (one_in(4)) limit(RLIMIT_FSIZE, 100 + below(3000));
    if (one_in(4) && !is_gentle_) limit(RLIMIT_NOFILE, 8);
    if (one_in(3) && !is_gentle_) limit(RLIMIT_AS, kAddressSpace);
    if (one_in(3)) ::feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW);
    if (one_in(4)) std::fclose(stderr);
    // A file that is opened to append after a bare close would pass for a redirection.
    const bool closes_bare = one_in(4) && !is_gentle_;
    if (closes_bare) ::close(STDERR_FILENO);
    weights_ = ::open("weights.bin", O_WRONLY | O_CREAT | (closes_bare ? 0 : O_APPEND), 0644);
    for (unsigned n = 0, steps = 3 + below(20); n < steps; ++n) {
      STEPPROF_STEP(n);
      act();
      STEPPROF_CURVE("loss", n % 2 == 0 ? 1e300 : 1e-300);
      STEPPROF_COUNT("flops", 1e308);
      print("exceptions", std::fetestexcept(FE_ALL_EXCEPT));
      print("written", ::write(weights_, &n, sizeof(n)));
      if (one_in(40)) end();
    }
    // Nearly all that the limit leaves, once stepprof is running.
    if (!is_gentle_) allocate(kAddressSpace - (std::size_t{150} << 20U));
    if (one_in(2)) end();
    return static_cast<int>(below(5));
  }

 private:
  static constexpr std::size_t kAddressSpace = std::size_t{1} << 30U;

  unsigned below(unsigned limit) { return static_cast<unsigned>(random_() % limit); }
  bool one_in(unsigned count) { return below(count) == 0; }

  void act() {
    switch (below(9)) {
      case 0:
        return std::thread([] { allocate(100); }).join();
      case 1:
        return fork_a_worker();
      case 2: {
        STEPPROF_INPUT("next batch");
        return print("slept", ::usleep(3000));
      }
      case 3:
        std::signal(SIGUSR1, [](int) { print("signal", 1); });
        return print("raised", ::kill(::getpid(), SIGUSR1));
      case 4:
        for (int descriptor = STDERR_FILENO + 1; descriptor < 1024 && !is_gentle_; ++descriptor) {
          if (descriptor != weights_) ::close(descriptor);
        }
        return;
      case 5:
        for (unsigned left = below(5000); left > 0; --left) STEPPROF_SCOPE("op");
        return;
      case 6:
        // With repeated allocations, unknown frees and null pointers among them.
        for (unsigned left = below(5000); left > 0; --left) {
          const unsigned address = below(100000);
          one_in(3) ? STEPPROF_FREE("arena", address) : STEPPROF_ALLOC("arena", address, left);
        }
        return;
      case 7:
        return reopen_standard_input();
      default:
        return allocate(1000);
    }
  }

  void reopen_standard_input() const {
    long misplaced = 0;
    for (int turn = 0; turn < 3000 && has_own_descriptors_; ++turn) {
      ::close(STDIN_FILENO);
      misplaced += ::open("/dev/null", O_RDONLY) != STDIN_FILENO ? 1 : 0;
    }
    print("misplaced", misplaced);
  }

  void fork_a_worker() {
    const int code = static_cast<int>(below(9));
    const pid_t child = ::fork();
    if (child == 0) {
      { STEPPROF_STEP(0); }
      code % 2 == 0 || is_gentle_ ? ::_exit(code) : std::exit(code);
    }
    int status = 0;
    ::waitpid(child, &status, 0);
    print("child", status);
  }

  [[noreturn]] void end() {
    const unsigned how = below(4);
    has_main_ended = how == 0 && !is_gentle_;
    if (has_main_ended) ::pthread_exit(nullptr);
    if (how == 1) std::raise(SIGTERM);
    if (how == 2 && !is_gentle_) {
      // As a trainer answers Ctrl-C, at the worst moment.
      std::signal(SIGINT, [](int) { std::exit(7); });  // NOLINT(bugprone-signal-handler)
      signal_in_heap = SIGINT;
      allocate(1);
    }
    std::exit(6);
  }

  std::mt19937_64 random_;
  bool is_gentle_;
  // Under a system-call filter, stepprof's threads may have to share the program's descriptors.
  bool has_own_descriptors_ = ::prctl(PR_GET_SECCOMP) == 0;
  int weights_ = -1;
};

}  // namespace

#if !defined(SANITIZED)
extern "C" void* malloc(std::size_t bytes) noexcept {
  return in_heap([=] { return reported(__libc_malloc(bytes), bytes); });
}

extern "C" void* calloc(std::size_t count, std::size_t bytes) noexcept {
  return in_heap([=] { return reported(__libc_calloc(count, bytes), count * bytes); });
}

extern "C" void free(void* memory) noexcept {
  // The C library frees a null pointer in places where it has nothing to do, and allocators do not lock for that.
  if (memory != nullptr) in_heap([=] { return STEPPROF_FREE("heap", memory), __libc_free(memory), nullptr; });
}
#endif

int main(int count, char** arguments) {
  ::pthread_atfork([] { heap_lock.lock(); }, [] { heap_lock.unlock(); }, [] { heap_lock.unlock(); });
  return Job(std::strtoul(arguments[1], nullptr, 10), count > 2).run();
}
