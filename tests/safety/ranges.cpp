// stepprof::steps() over ranges of every shape. Each scenario tells what its loop saw.
#include <memory>
#include <safety/support.hpp>
#include <stdexcept>

namespace {

// An emulator's clock ticks once in a microsecond. Scopes within one tick have no order.
void outlast_a_tick() { harness::spin_ms(0.01); }

// Move-only, with a sentinel, and a scope in each operation to show where it ran.
class Loader {
 public:
  struct End {};

  struct Position {
    const Loader* loader;
    int index;

    bool operator!=(End) const {
      STEPPROF_SCOPE("compare");
      outlast_a_tick();
      return index < *loader->size_;
    }
    std::unique_ptr<int> operator*() const {
      STEPPROF_SCOPE("read");
      outlast_a_tick();
      return std::make_unique<int>(index);
    }
    void operator++() {
      STEPPROF_SCOPE("advance");
      outlast_a_tick();
      ++index;
    }
  };

  explicit Loader(int size) : size_(std::make_unique<int>(size)) {}

  Position begin() const {
    STEPPROF_SCOPE("begin");
    outlast_a_tick();
    return {this, 0};
  }
  static End end() { return {}; }

 private:
  std::unique_ptr<int> size_;
};

}  // namespace

SCENARIO(range_with_a_sentinel) {
  int sum = 0;
  for (const auto& batch : stepprof::steps(Loader(4))) {
    STEPPROF_SCOPE("body");
    outlast_a_tick();
    sum += *batch;
  }
  harness::tell({{"sum", sum}});
}

SCENARIO(range_ownership) {
  std::vector<int> borrowed{1, 2};
  for (int& element : stepprof::steps(borrowed)) element *= 10;
  int array[] = {3, 4};
  for (int& element : stepprof::steps(array)) element *= 10;
  std::vector<bool> proxies(2);
  for (auto bit : stepprof::steps(proxies)) bit = true;

  const auto shared = std::make_shared<int>();
  long owners_in_loop = 0;
  for (const auto& element : stepprof::steps(std::vector{shared, shared})) owners_in_loop = element.use_count();
  harness::tell({{"vector", borrowed[1]},
                 {"array", array[1]},
                 {"proxy", proxies[1] ? 1 : 0},
                 {"owners_in_loop", static_cast<double>(owners_in_loop)},
                 {"owners_after", static_cast<double>(shared.use_count())}});
}

// Two steps in each loop but the empty one and the aside.
SCENARIO(range_exits) {
  for (const auto& batch : stepprof::steps(Loader(9))) {
    if (*batch == 1) break;
  }
  { STEPPROF_SCOPE("after break"); }
  for (const auto& batch : stepprof::steps(Loader(0))) STEPPROF_SCOPE("never", "batch", *batch);
  {
    STEPPROF_ASIDE("validation");
    for (const auto& batch : stepprof::steps(Loader(3))) STEPPROF_SCOPE("validate", "batch", *batch);
  }
  try {
    for (const auto& batch : stepprof::steps(Loader(9))) {
      if (*batch == 1) throw std::runtime_error("bad batch");
    }
  } catch (const std::runtime_error&) {
    STEPPROF_SCOPE("after throw");
  }
  STEPPROF_STEP(99);
  for (const auto& batch : stepprof::steps(Loader(2))) STEPPROF_SCOPE("in an epoch", "batch", *batch);
}
