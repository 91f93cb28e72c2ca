// What the network needs beyond matrix products. Pointers are to the GPU's memory, and each function only queues work.
#pragma once

#include <cuda_runtime_api.h>

namespace mlp {

// Column-major, as cuBLAS has it. In a batch, each example is a column.
struct Matrix {
  float* data;
  int rows;
  int columns;
};

// Sums over one batch.
struct Score {
  float loss;
  int correct;
};

void add_bias(cudaStream_t stream, Matrix values, const float* bias, bool then_relu);

// Adds to the score, and replaces the logits with the gradient of the mean loss.
void softmax_loss(cudaStream_t stream, Matrix logits, const int* labels, Score* score);

void mask_by_relu(cudaStream_t stream, Matrix gradient, const float* activations);
void sum_columns(cudaStream_t stream, Matrix values, float* sums);
void descend(cudaStream_t stream, float* parameters, const float* gradient, int count, float rate);

}  // namespace mlp
