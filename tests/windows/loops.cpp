#include <stepprof/stepprof.hpp>

#if defined(_WINDOWS_) || defined(_INC_WINDOWS)
#error "a header of stepprof includes windows.h"
#endif

// Afterwards, to show that stepprof's own declarations do not clash with it.
#include <fcntl.h>
#include <io.h>
#include <windows.h>

#include <cstdlib>
#include <harness/scenario.hpp>
#include <thread>

namespace {

void call_dll(const char* name) {
  const HMODULE dll = LoadLibraryA(name);
  stepprof::detail::bit_copy<void (*)()>(GetProcAddress(dll, "run"))();
  FreeLibrary(dll);
}

void take_steps(int count) {
  for (int n = 0; n < count; ++n) {
    STEPPROF_STEP(n);
    harness::sleep_ms(1);
  }
}

struct Farewell {
  const char* name;
  ~Farewell() { const stepprof::Scope scope(name); }
};

const Farewell kStaticFarewell{"static destructor"};

}  // namespace

// Each edge is read from both sides, so that the truth lies between the two however busy the machine is.
SCENARIO(known_sleeps) {
  for (int n = 0; n < 12; ++n) {
    const double before = harness::now_ms();
    double inside = 0;
    double input = 0;
    {
      STEPPROF_STEP(n);
      const double begin = harness::now_ms();
      {
        STEPPROF_INPUT("next batch");
        input = harness::sleep_ms(8);
      }
      const double compute = harness::sleep_ms(12);
      inside = harness::now_ms() - begin;
      harness::tell({{"n", n}, {"input", input}, {"compute", compute}});
    }
    harness::tell({{"n", n}, {"least", inside}, {"most", harness::now_ms() - before}});
  }
}

SCENARIO(few_steps) { take_steps(3); }

SCENARIO(folder_in_options) {
  stepprof::Options options;
  options.logdir = "journaux\\\xC3\xA9t\xC3\xA9 \xE6\x97\xA5\xE6\x9C\xAC";
  const bool started = stepprof::start(options).ok();
  take_steps(3);
  harness::tell({{"started", started}, {"files", static_cast<double>(stepprof::stop().files.size())}});
}

SCENARIO(threads_and_dlls) {
  for (int n = 0; n < 100; ++n) {
    STEPPROF_STEP(n);
    std::thread([] { STEPPROF_SCOPE("on a pthread"); }).join();
    const auto native = [](void*) -> DWORD {
      STEPPROF_SCOPE("on a native thread");
      return 0;
    };
    HANDLE thread = CreateThread(nullptr, 0, native, nullptr, 0, nullptr);
    WaitForSingleObject(thread, INFINITE);
    CloseHandle(thread);
    call_dll("liblayer.dll");
  }
  STEPPROF_STEP(100);
  std::exit(3);
}

SCENARIO(loop_in_a_dll) { call_dll("libtrainer.dll"); }

SCENARIO(closes_stderr) {
  take_steps(1);
  _close(2);
  if (_open("weights.bin", _O_WRONLY | _O_CREAT, 0600) != 2) std::abort();
  take_steps(1);
}

SCENARIO(until_killed) { take_steps(60000); }
