// libtorch, fed by DataLoader workers that cannot keep up. The lines marked "added" are all that stepprof needs.
#include <ATen/Parallel.h>
#include <torch/data/dataloader.h>
#include <torch/data/datasets/base.h>
#include <torch/nn/modules/linear.h>
#include <torch/optim/sgd.h>

#include <chrono>
#include <cstdio>
#include <stepprof/stepprof.hpp>  // added
#include <thread>

namespace {

constexpr int kEpochs = 5;
constexpr int kBatchesPerEpoch = 60;
constexpr int kBatchSize = 64;
constexpr int kExamples = kBatchesPerEpoch * kBatchSize;
constexpr int kWorkers = 2;
constexpr std::chrono::milliseconds kTimeToReadBatch{10};

// Points in a plane, labelled by whether their coordinates agree in sign: no straight line separates the classes.
class SlowDataset : public torch::data::datasets::BatchDataset<SlowDataset, torch::data::Example<>> {
 public:
  torch::data::Example<> get_batch(torch::ArrayRef<std::size_t> indices) override {
    STEPPROF_INPUT("read batch");                   // added, optional: shows what the workers do
    std::this_thread::sleep_for(kTimeToReadBatch);  // Stands in for a slow disk.
    const torch::Tensor rows = torch::tensor(std::vector<std::int64_t>(indices.begin(), indices.end()));
    const torch::Tensor points = points_.index_select(0, rows);
    return {points, points.prod(1).gt(0).to(torch::kLong)};
  }

  std::optional<std::size_t> size() const override { return kExamples; }

 private:
  torch::Tensor points_ = torch::randn({kExamples, 2});
};

struct Network : torch::nn::Module {
  torch::Tensor forward(const torch::Tensor& points) { return output(torch::relu(hidden(points))); }

  torch::nn::Linear hidden = register_module("hidden", torch::nn::Linear(2, 32));
  torch::nn::Linear output = register_module("output", torch::nn::Linear(32, 2));
};

void train() {
  Network network;
  torch::optim::SGD optimizer(network.parameters(), torch::optim::SGDOptions(0.05).momentum(0.9));
  const auto loader =
      torch::data::make_data_loader(SlowDataset(), torch::data::DataLoaderOptions(kBatchSize).workers(kWorkers));

  for (int epoch = 0; epoch < kEpochs; ++epoch) {
    double total_loss = 0;
    const auto begin = std::chrono::steady_clock::now();
    for (auto& batch : stepprof::steps(*loader)) {  // added: was `for (auto& batch : *loader)`
      optimizer.zero_grad();
      const torch::Tensor loss = torch::cross_entropy_loss(network.forward(batch.data), batch.target);
      loss.backward();
      optimizer.step();
      total_loss += loss.item<double>();
    }
    const std::chrono::duration<double, std::milli> elapsed = std::chrono::steady_clock::now() - begin;
    std::printf("epoch %d: %d steps, %.3f ms a step, loss %.4f\n", epoch, kBatchesPerEpoch,
                elapsed.count() / kBatchesPerEpoch, total_loss / kBatchesPerEpoch);
  }
}

}  // namespace

int main() {
  try {
    at::set_num_threads(1);  // The network is too small to gain from more.
    torch::manual_seed(1);
    train();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "libtorch_example: %s\n", error.what());
    return 1;
  }
}
