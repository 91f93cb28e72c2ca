// A library with scopes only.
#include <stepprof/scope.hpp>

__attribute__((visibility("default"))) void forward(int layers) {
  STEPPROF_FUNCTION();
  for (int index = 0; index < layers; ++index) {
    STEPPROF_SCOPE("layer", "index", index, "activation", "relu");
  }
}
