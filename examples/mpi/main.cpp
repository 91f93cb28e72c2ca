// Data-parallel training: each rank takes the gradient on its own share of the data, and all apply the average.
// Run it with --slow-rank 2, and the overview page names that rank.
#include <mpi.h>

#include <chrono>
#include <cstdio>
#include <fashion_mnist/model.hpp>
#include <stdexcept>
#include <stepprof/stepprof.hpp>
#include <thread>
#include <vector>

#include "flags.hpp"

namespace data_parallel {
namespace {

constexpr std::size_t kBatchSize = 64;
constexpr int kStepsBetweenValidations = 500;

struct World {
  int rank = 0;
  int size = 1;
};

fashion::Examples share_of(const fashion::Examples& all, const World& world) {
  const auto ranks = static_cast<std::size_t>(world.size);
  if (all.size() < ranks) throw std::runtime_error("the data set has fewer examples than there are ranks");
  fashion::Examples share;
  for (auto i = static_cast<std::size_t>(world.rank); i < all.size(); i += ranks) {
    share.pixels.insert(share.pixels.end(), all.image(i), all.image(i) + fashion::kPixels);
    share.labels.push_back(all.labels[i]);
  }
  return share;
}

fashion::Batch next_batch(fashion::Sampler& sampler, std::chrono::milliseconds read_delay) {
  STEPPROF_INPUT("next batch");
  std::this_thread::sleep_for(read_delay);
  return sampler.next();
}

void average(std::vector<float>& gradient, const World& world) {
  for (float& value : gradient) value /= static_cast<float>(world.size);
  // Marked as a wait, the time spent on the slowest rank is not taken for this rank's own work.
  STEPPROF_WAIT("all-reduce", "bytes", gradient.size() * sizeof(float));
  MPI_Allreduce(MPI_IN_PLACE, gradient.data(), static_cast<int>(gradient.size()), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
}

void validate(fashion::Model& model, const fashion::Examples& share, int steps_done, const World& world) {
  STEPPROF_ASIDE("validation");
  const auto seen = static_cast<double>(share.size());
  double correct_and_seen[] = {model.accuracy(share) * seen, seen};
  MPI_Allreduce(MPI_IN_PLACE, correct_and_seen, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (world.rank != 0) return;
  std::printf("%6d steps: validation accuracy %.1f%%\n", steps_done, 100 * correct_and_seen[0] / correct_and_seen[1]);
  std::fflush(stdout);
}

// Ranks that have drifted apart are not training one model.
void check_replicas(const fashion::Model& model) {
  std::vector<float> of_first_rank = model.parameters();
  MPI_Bcast(of_first_rank.data(), static_cast<int>(of_first_rank.size()), MPI_FLOAT, 0, MPI_COMM_WORLD);
  if (of_first_rank != model.parameters()) throw std::runtime_error("its weights differ from those of rank 0");
}

void train(const Flags& flags, const World& world) {
  fashion::Dataset data = fashion::load_dataset(flags.data);
  data.train = share_of(data.train, world);
  data.validation = share_of(data.validation, world);
  if (world.rank == 0) std::printf("Training on %s, in a world of size %d\n", data.description.c_str(), world.size);
  std::fflush(stdout);

  fashion::Model model;
  fashion::Sampler sampler(data.train, kBatchSize, static_cast<unsigned>(world.rank));
  const std::chrono::milliseconds read_delay(flags.slow_rank == world.rank ? flags.slow_ms : 0);
  for (int n = 0; n < flags.steps; ++n) {
    {
      STEPPROF_STEP(n);
      const float loss = model.compute_gradient(next_batch(sampler, read_delay));
      average(model.gradient(), world);
      model.update(0.05F * static_cast<float>(flags.steps - n) / static_cast<float>(flags.steps));
      STEPPROF_COUNT("images", kBatchSize);
      STEPPROF_VALUE("loss", loss);
    }
    if ((n + 1) % kStepsBetweenValidations == 0 || n + 1 == flags.steps) validate(model, data.validation, n + 1, world);
  }
  check_replicas(model);
}

// Returns the exit code.
int run(const std::vector<std::string>& words, const World& world) {
  try {
    const Flags flags = parse_flags(words, world.size);
    if (!flags.help) train(flags, world);
    if (flags.help && world.rank == 0) std::fputs(kUsage, stdout);
    return 0;
  } catch (const std::invalid_argument& error) {
    if (world.rank == 0) std::fprintf(stderr, "data_parallel: %s. --help lists the flags.\n", error.what());
    return 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "data_parallel: rank %d: %s\n", world.rank, error.what());
    // The others may be waiting for this one.
    MPI_Abort(MPI_COMM_WORLD, 1);
    return 1;
  }
}

}  // namespace
}  // namespace data_parallel

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  data_parallel::World world;
  MPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &world.size);
  const int code = data_parallel::run({argv + 1, argv + argc}, world);
  MPI_Finalize();
  return code;
}
