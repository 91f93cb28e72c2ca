// One recorder across libraries that are linked, loaded and unloaded. Each argument is a path to the plugin.
#include <dlfcn.h>
#include <sys/resource.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <safety/support.hpp>

extern "C" void linked_layer(void (*inside)());

namespace {

class Plugin {
 public:
  explicit Plugin(const std::string& path) : handle_(::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ != nullptr) return;
    std::fputs(::dlerror(), stderr);
    std::abort();
  }
  Plugin(const Plugin&) = delete;
  Plugin& operator=(const Plugin&) = delete;
  ~Plugin() { ::dlclose(handle_); }

  auto entry() const { return reinterpret_cast<void (*)()>(::dlsym(handle_, "plugin_load")); }

 private:
  void* handle_;
};

}  // namespace

SCENARIO(plugin_loaded_first) {
  const Plugin plugin(arguments.at(0));
  for (int n = 0; n < 4; ++n) {
    STEPPROF_STEP(n);
    linked_layer(plugin.entry());
  }
}

SCENARIO(plugin_stays_loaded) {
  static const Plugin& plugin = *new Plugin(arguments.at(0));
  for (int n = 0; n < 4; ++n) {
    STEPPROF_STEP(n);
    plugin.entry()();
  }
}

// The arguments are two builds of rebuilt_plugin.cpp, and "host first" if the program marks a step before it loads one.
// Both builds are loaded from one path. A thread that ran the first build outlives it.
SCENARIO(plugin_rebuilt) {
  if (arguments.size() > 2) safety::train(0, 1);
  std::atomic<bool> may_end{false};
  std::vector<std::thread> workers;
  for (std::size_t build = 0; build < 2; ++build) {
    std::filesystem::remove("kernel.so");
    std::filesystem::copy_file(arguments.at(build), "kernel.so");
    void* library = ::dlopen("./kernel.so", RTLD_NOW);
    const auto kernel = reinterpret_cast<int (*)()>(::dlsym(library, "kernel"));
    std::atomic<int> version{0};
    workers.emplace_back([&version, &may_end, kernel] {
      version = kernel();
      safety::await([&may_end] { return may_end.load(); });
    });
    safety::await([&] { return version != 0; });
    harness::tell({{"version", version.load()}});
    ::dlclose(library);
  }
  may_end = true;
  for (std::thread& worker : workers) worker.join();
}

SCENARIO(plugin_reloaded_in_every_step) {
  Plugin(arguments.at(0)).entry()();
  for (int n = 0; n < 4; ++n) {
    STEPPROF_STEP(n);
    linked_layer(Plugin(arguments.at(0)).entry());
  }
}

// The first step and all the loads race.
SCENARIO(plugins_loaded_on_threads) {
  std::atomic<bool> has_started{false};
  safety::on_threads(static_cast<int>(arguments.size()) + 1, [&](int index) {
    if (index == 0) {
      safety::train(0, 2);
      has_started = true;
      return;
    }
    const Plugin plugin(arguments[static_cast<std::size_t>(index - 1)]);
    safety::await([&] { return has_started.load(); });
    plugin.entry()();
  });
}

namespace {

struct TrainingLibrary {
  explicit TrainingLibrary(const std::string& path) : handle(::dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL)) {}

  void* handle;
  void (*train)(int, int, int) = reinterpret_cast<void (*)(int, int, int)>(::dlsym(handle, "train_in_library"));
  int (*stop)() = reinterpret_cast<int (*)()>(::dlsym(handle, "stop_in_library"));
};

}  // namespace

// Whichever marks a step first lends its back end to both.
SCENARIO(trains_beside_a_library) {
  const TrainingLibrary library(arguments.at(0));
  const bool is_first = arguments.at(1) == "library first";
  if (!is_first) safety::train(0, 3);
  library.train(3, 6, 1);
  if (is_first) safety::train(6, 9);
  harness::tell({{"files", library.stop()}});
}

SCENARIO(library_runs_out_of_memory) {
  const TrainingLibrary library(arguments.at(0));
  library.train(0, 1, 1);
  rlimit before{};
  ::getrlimit(RLIMIT_AS, &before);
  const rlimit none{0, before.rlim_max};
  ::setrlimit(RLIMIT_AS, &none);
  library.train(1, 20, 10000);
  const int files = library.stop();
  ::setrlimit(RLIMIT_AS, &before);
  harness::tell({{"files", files}});
}
