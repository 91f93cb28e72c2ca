// A library for dlopen, with hidden symbols and no back end.
#include <ctime>
#include <stepprof/scope.hpp>

extern "C" __attribute__((visibility("default"))) void plugin_load() {
  STEPPROF_INPUT("plugin input", "format", "png");
  STEPPROF_COUNT("plugin items", 2);
  const timespec millisecond{0, 1000000};
  ::nanosleep(&millisecond, nullptr);
}
