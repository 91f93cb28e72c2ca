// A real training loop with its profile. Run it with and without --starve, and compare the verdicts.
#include <chrono>
#include <cstdio>
#include <stdexcept>
#include <stepprof/stepprof.hpp>

#include "flags.hpp"
#include "model.hpp"
#include "prefetcher.hpp"

namespace fashion {
namespace {

constexpr std::size_t kBatchSize = 128;
constexpr int kStepsBetweenValidations = 500;

void train(const Dataset& data, const Flags& flags) {
  Model model;
  Prefetcher loader(Sampler(data.train, kBatchSize, 1), std::chrono::milliseconds(flags.starve_ms));
  for (int n = 0; n < flags.steps; ++n) {
    float loss = 0;
    {
      STEPPROF_STEP(n);
      const Batch batch = loader.next();
      loss = model.compute_gradient(batch);
      model.update(0.05F * static_cast<float>(flags.steps - n) / static_cast<float>(flags.steps));
      STEPPROF_COUNT("images", kBatchSize);
      STEPPROF_VALUE("loss", loss);
    }
    if ((n + 1) % kStepsBetweenValidations == 0 || n + 1 == flags.steps) {
      STEPPROF_ASIDE("validation");
      const double accuracy = model.accuracy(data.validation);
      STEPPROF_VALUE("accuracy", accuracy);
      std::printf("%6d steps: loss %.3f, validation accuracy %.1f%%\n", n + 1, loss, 100 * accuracy);
      std::fflush(stdout);
    }
  }
}

}  // namespace
}  // namespace fashion

int main(int argc, char** argv) {
  try {
    const fashion::Flags flags = fashion::parse_flags({argv + 1, argv + argc});
    if (flags.help) {
      std::fputs(fashion::kUsage, stdout);
      return 0;
    }
    const fashion::Dataset data = fashion::load_dataset(flags.data);
    std::printf("Training on %s\n", data.description.c_str());
    std::fflush(stdout);
    fashion::train(data, flags);
  } catch (const std::invalid_argument& error) {
    std::fprintf(stderr, "fashion_mnist: %s. --help lists the flags.\n", error.what());
    return 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "fashion_mnist: %s\n", error.what());
    return 1;
  }
}
