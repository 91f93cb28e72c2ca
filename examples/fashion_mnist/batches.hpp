// Examples as the model takes them: in order for validation, or shuffled and mirrored for training.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include "dataset.hpp"

namespace fashion {

struct Batch {
  Eigen::MatrixXf images;  // One in each column.
  std::vector<std::uint8_t> labels;

  explicit Batch(std::size_t size) : images(kPixels, static_cast<Eigen::Index>(size)), labels(size) {}

  void set(std::size_t slot, const Examples& examples, std::size_t index, bool mirrored) {
    const std::uint8_t* from = examples.image(index);
    float* to = &images(0, static_cast<Eigen::Index>(slot));
    std::transform(from, from + kPixels, to, [](float pixel) { return pixel / 255 - 0.3F; });
    for (float* row = to; mirrored && row != to + kPixels; row += kSide) std::reverse(row, row + kSide);
    labels[slot] = examples.labels[index];
  }
};

// Endless batches, in a new order on each pass over the examples.
class Sampler {
 public:
  Sampler(const Examples& examples, std::size_t batch_size, unsigned seed)
      : examples_(examples), batch_size_(batch_size), random_(seed), order_(examples.size()) {
    std::iota(order_.begin(), order_.end(), std::size_t{0});
  }

  Batch next() {
    Batch batch(batch_size_);
    for (std::size_t slot = 0; slot < batch_size_; ++slot) {
      if (position_ == 0) std::shuffle(order_.begin(), order_.end(), random_);
      batch.set(slot, examples_, order_[position_], random_() % 2 == 0);
      position_ = (position_ + 1) % order_.size();
    }
    return batch;
  }

 private:
  const Examples& examples_;
  std::size_t batch_size_;
  std::mt19937 random_;
  std::vector<std::size_t> order_;
  std::size_t position_ = 0;
};

}  // namespace fashion
