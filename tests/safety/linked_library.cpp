// A shared library with hidden symbols and no back end, whose static object outlives all of the program's.
#include <stepprof/scope.hpp>

namespace {

struct Cache {
  bool is_used = false;
  ~Cache() {
    if (is_used) STEPPROF_SCOPE("linked library's static");
  }
} cache;

}  // namespace

extern "C" __attribute__((visibility("default"))) void linked_layer(void (*inside)()) {
  cache.is_used = true;
  STEPPROF_SCOPE("linked layer");
  inside();
}
