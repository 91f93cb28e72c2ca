// Forks at the worst moments: while another thread, the program's or stepprof's, holds a lock. This program's
// definitions stand in for the C library's, and ask for the forks.
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sys/wait.h>

#include <cstdlib>
#include <ctime>
#include <safety/support.hpp>

namespace {

std::atomic<int> forks_asked{0};
std::atomic<int> forks_made{0};
std::atomic<bool> is_watching{false};
thread_local bool is_forker = false;

// It gives up in the end, because fork() may rightly be waiting for this thread.
void stand_still_for_a_fork() {
  if (!is_watching || is_forker) return;
  const int ticket = ++forks_asked;
  for (int ms = 0; ms < 50 && forks_made < ticket; ++ms) harness::sleep_ms(1);
}

// The first time, and ever more seldom.
bool is_turn_of(const pthread_mutex_t* mutex) {
  static std::atomic<unsigned> uses[1021];
  const unsigned use = ++uses[reinterpret_cast<std::uintptr_t>(mutex) % std::size(uses)];
  return (use & (use - 1)) == 0;
}

[[noreturn]] void be_a_child() {
  ::alarm(60);
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  ::localtime_r(&now, &local);
  ::dl_iterate_phdr([](dl_phdr_info*, std::size_t, void*) { return 0; }, nullptr);
  // A child of a parent that has not started yet records, and must do so elsewhere.
  ::setenv("STEPPROF_LOGDIR", "children", 1);
  safety::train(100, 102);
  stepprof::start();
  stepprof::stop();
  std::exit(0);
}

}  // namespace

extern "C" {

void* __libc_malloc(size_t size);

// The C library calls it under locks of its own, as when it reads the time zone.
void* malloc(size_t size) noexcept {
  stand_still_for_a_fork();
  return __libc_malloc(size);
}

int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept {
  static const auto unlock = reinterpret_cast<int (*)(pthread_mutex_t*)>(::dlsym(RTLD_NEXT, "pthread_mutex_unlock"));
  if (is_turn_of(mutex)) stand_still_for_a_fork();
  return unlock(mutex);
}

}  // extern "C"

SCENARIO(fork_under_every_lock) {
  is_forker = true;
  // Looks the C library's function up while there is one thread.
  pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER;
  ::pthread_mutex_lock(&first);
  ::pthread_mutex_unlock(&first);

  std::atomic<bool> has_trained{false};
  is_watching = true;
  std::thread trainer([&] {
    safety::train(0, 20);
    safety::stop_and_await_save();
    is_watching = false;
    has_trained = true;
  });
  int children = 0;
  while (!has_trained) {
    const int asked = forks_asked;
    if (asked > forks_made) {
      if (::fork() == 0) be_a_child();
      ++children;
      forks_made = asked;
    }
    harness::sleep_ms(0.1);
  }
  trainer.join();
  int sound_children = 0;
  for (int status = 0; ::wait(&status) > 0;) sound_children += status == 0 ? 1 : 0;
  harness::tell({{"children", children}, {"sound_children", sound_children}});
}
