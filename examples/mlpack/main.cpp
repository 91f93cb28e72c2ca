// mlpack, where the loop is inside the ensmallen optimizer. The callback ProfileSteps is all that stepprof needs.
#include <cstdio>
#include <mlpack/methods/logistic_regression/logistic_regression.hpp>
#include <stepprof/stepprof.hpp>

namespace {

constexpr std::size_t kEpochs = 5;
constexpr std::size_t kBatchesPerEpoch = 40;
constexpr std::size_t kBatchSize = 256;
constexpr std::size_t kExamples = kBatchesPerEpoch * kBatchSize;
constexpr std::size_t kFeatures = 64;

// ensmallen reports only that a step has ended, which is when the next begins. The total says when there is no next.
struct ProfileSteps {
  std::int64_t total;
  std::int64_t taken = 0;

  template <class Optimizer, class Function, class Matrix>
  void BeginOptimization(Optimizer&, Function&, Matrix&) {
    stepprof::begin_step(taken);
  }

  template <class Optimizer, class Function, class Matrix>
  bool StepTaken(Optimizer&, Function&, Matrix&) {
    stepprof::end_step();
    if (++taken < total) stepprof::begin_step(taken);
    return false;  // Go on.
  }

  template <class Optimizer, class Function, class Matrix>
  void EndOptimization(Optimizer&, Function&, Matrix&) {
    if (taken < total) stepprof::end_step();  // It stopped early.
  }

  // Optional. No callback surrounds the optimizer's own shuffle, which would count as compute; this one replaces it.
  template <class Optimizer, class Function, class Matrix>
  bool BeginEpoch(Optimizer&, Function& function, const Matrix&, std::size_t, double) {
    if (taken == total) return false;  // It is also called after the last epoch.
    STEPPROF_INPUT("shuffle");
    function.Shuffle();
    return false;
  }

  // Optional: a curve in the trace.
  template <class Optimizer, class Function, class Matrix>
  bool Evaluate(Optimizer&, Function&, const Matrix&, double objective) {
    STEPPROF_VALUE("loss", objective);
    return false;
  }
};

void train() {
  // Random points, labelled by their side of a random plane.
  mlpack::RandomSeed(1);
  const arma::mat points(kFeatures, kExamples, arma::fill::randn);
  const arma::rowvec plane(kFeatures, arma::fill::randn);
  const auto labels = arma::conv_to<arma::Row<std::size_t>>::from(plane * points > 0);

  mlpack::LogisticRegression<> model(kFeatures);
  ens::Adam optimizer(0.02, kBatchSize);
  optimizer.MaxIterations() = kEpochs * kExamples;  // It counts examples.
  optimizer.Shuffle() = false;                      // ProfileSteps does it.
  std::printf("before: accuracy %.1f%%\n", model.ComputeAccuracy(points, labels));
  model.Train(points, labels, optimizer, ProfileSteps{kEpochs * kBatchesPerEpoch});
  std::printf("after: accuracy %.1f%%\n", model.ComputeAccuracy(points, labels));
}

}  // namespace

int main() {
  try {
    train();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "mlpack_example: %s\n", error.what());
    return 1;
  }
}
