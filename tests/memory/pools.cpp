// Loops whose use of memory is known to the byte.
#include <stepprof/stepprof.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <harness/optimiser.hpp>
#include <harness/scenario.hpp>
#include <new>
#include <stepprof/stepprof.hpp>
#include <thread>

namespace {

constexpr std::size_t kMiB = 1 << 20;

// Only this much goes to the pool "heap", so that the harness's own allocations leave its figures alone.
constexpr std::size_t kLeastOfHeap = 100000;

// NOLINTNEXTLINE(cert-err58-cpp): it is there to allocate before main.
const std::vector<char> kWeights(8 * kMiB);

void* filled(std::size_t bytes) {
  void* volatile memory = std::malloc(bytes);
  return memory != nullptr ? std::memset(memory, 1, bytes) : nullptr;
}

}  // namespace

void* operator new(std::size_t bytes) {
  void* memory = std::malloc(bytes + 1);
  if (memory == nullptr) std::abort();
  STEPPROF_ALLOC("heap", memory, bytes >= kLeastOfHeap ? bytes : 0);
  return memory;
}

void operator delete(void* memory) noexcept {
  STEPPROF_FREE("heap", memory);
  std::free(memory);
}

void operator delete(void* memory, std::size_t) noexcept { operator delete(memory); }

// "heap" peaks at 8 + 2 + 5 MiB, in step 7's "backward". The argument is how many small allocations a step adds.
SCENARIO(train) {
  const int churn = std::stoi(arguments.at(0));
  for (int n = 0; n < 12; ++n) {
    STEPPROF_STEP(n);
    std::vector<char> activations;
    {
      STEPPROF_SCOPE("forward");
      activations.resize(2 * kMiB);
      for (int i = 0; i < churn; ++i) operator delete(operator new(8));
    }
    STEPPROF_SCOPE("backward");
    const std::vector<char> gradients((n == 7 ? 5 : 3) * kMiB);
    KEEP(activations.data());
    KEEP(gradients.data());
    harness::sleep_ms(2);
  }
}

SCENARIO(leak_and_warm_up) {
  for (std::size_t n = 1; n <= 60; ++n) {
    STEPPROF_STEP(n);
    stepprof_alloc("leaky", reinterpret_cast<void*>(n), 3000);
    if (n <= 30) STEPPROF_ALLOC("cache", n, kMiB);
    STEPPROF_ALLOC("arena", 1, n % 7 * kMiB);
    harness::sleep_ms(10);
  }
}

// The argument is the MiB that each step keeps.
SCENARIO(resident) {
  std::vector<void*> kept;
  for (int n = 0; n < 60; ++n) {
    STEPPROF_STEP(n);
    kept.push_back(filled(std::stoul(arguments.at(0)) * kMiB));
    if (n == 40) std::free(filled(100 * kMiB));
    for (int i = 0; i < 8000; ++i) STEPPROF_SCOPE("fills stepprof's own memory");
    harness::sleep_ms(15);
  }
  for (void* memory : kept) std::free(memory);
}

// The arguments are the KiB that each step keeps, and its number of scopes.
SCENARIO(small_leak) {
  std::array<void*, 500> kept{};
  const int scopes = std::stoi(arguments.at(1));
  for (std::size_t n = 0; n < kept.size(); ++n) {
    STEPPROF_STEP(n);
    kept[n] = filled(std::stoul(arguments.at(0)) << 10U);
    for (int i = 0; i < scopes; ++i) STEPPROF_SCOPE("fills stepprof's own memory");
    harness::sleep_ms(5);
  }
  stepprof::stop();
  for (void* memory : kept) std::free(memory);
}

SCENARIO(bad_frees) {
  for (int n = 0; n < 3; ++n) {
    STEPPROF_STEP(n);
    STEPPROF_ALLOC("<b>", 64, 500);
    STEPPROF_FREE("<b>", nullptr);
    STEPPROF_FREE("<b>", 64);
    STEPPROF_FREE("<b>", 64);
    stepprof_free("<b>", &n);
  }
}

// Each of four threads allocates that many blocks of 10 bytes, and then each frees another's.
SCENARIO(many_live) {
  const std::size_t count = std::stoul(arguments.at(0));
  for (int n = 0; n < 2; ++n) {
    STEPPROF_STEP(n);
    std::vector<std::thread> threads;
    for (std::size_t thread = 0; thread < 4; ++thread) {
      threads.emplace_back([=] {
        for (std::size_t i = 1; i <= count; ++i)
          n == 0 ? STEPPROF_ALLOC("blocks", 64 * i + 16 * thread, 10)
                 : STEPPROF_FREE("blocks", 64 * i + 48 - 16 * thread);
      });
    }
    for (std::thread& thread : threads) thread.join();
  }
  harness::tell({{"table", static_cast<double>(stepprof::detail::process_pools()->table.mapped_bytes())}});
}
