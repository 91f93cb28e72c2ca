// Generated examples: ten overlapping clouds of points, so that the example needs no download.
#pragma once

#include <algorithm>
#include <array>
#include <random>
#include <vector>

namespace mlp {

inline constexpr int kFeatures = 128;
inline constexpr int kClasses = 10;
inline constexpr int kBatchSize = 512;

struct Batch {
  std::array<std::array<float, kFeatures>, kBatchSize> examples;
  std::array<int, kBatchSize> labels;
};

class Dataset {
 public:
  Dataset() : examples_(kExamples) {
    std::normal_distribution<float> normal;
    std::array<std::array<float, kFeatures>, kClasses> centres{};
    for (auto& centre : centres) std::generate(centre.begin(), centre.end(), [&] { return 0.35F * normal(random_); });
    for (std::size_t i = 0; i < kExamples; ++i) {
      const auto& centre = centres[i % kClasses];
      std::transform(centre.begin(), centre.end(), examples_[i].begin(), [&](float x) { return x + normal(random_); });
    }
  }

  void sample(Batch& batch) {
    std::uniform_int_distribution<std::size_t> any(0, kExamples - 1);
    for (std::size_t i = 0; i < kBatchSize; ++i) {
      const std::size_t chosen = any(random_);
      batch.examples[i] = examples_[chosen];
      batch.labels[i] = static_cast<int>(chosen % kClasses);
    }
  }

 private:
  static constexpr std::size_t kExamples = 20000;

  std::mt19937 random_;
  std::vector<std::array<float, kFeatures>> examples_;
};

}  // namespace mlp
