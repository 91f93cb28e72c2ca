#include <cstdint>
#include <stepprof/scope.hpp>

// A function of its own, so that each scope pays for finding its thread's state, as one in real code does.
__attribute__((noinline, visibility("hidden"))) void scope_in_library() { STEPPROF_SCOPE("in a library"); }

void record_scope_in_library(std::int64_t times) {
  for (std::int64_t i = 0; i < times; ++i) scope_in_library();
}
