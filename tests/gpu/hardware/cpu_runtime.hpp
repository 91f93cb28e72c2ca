// Lets a .cu file run on the CPU. The build rewrites kernel<<<...>>>(...) as standin::on_cpu("kernel", kernel,
// ...)(...).
#pragma once

#include <cuda_runtime_api.h>

#include <functional>

inline uint3 blockIdx;
inline uint3 blockDim;
inline uint3 threadIdx;

template <class Number>
void atomicAdd(Number* sum, Number value) {
  *sum += value;
}

namespace standin {

// Its result is computed at once, or at each replay if the stream is being captured. Its time passes on the scripted
// GPU.
void launch_kernel(cudaStream_t stream, const char* name, double ms, const std::function<void()>& body);

template <class... Parameters>
auto on_cpu(const char* name, void (*kernel)(Parameters...), unsigned blocks, unsigned threads, int,
            cudaStream_t stream) {
  return [=](Parameters... arguments) {
    launch_kernel(stream, name, 0.01, [=] {
      blockDim.x = threads;
      for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) {
        for (threadIdx.x = 0; threadIdx.x < threads; ++threadIdx.x) kernel(arguments...);
      }
    });
  };
}

}  // namespace standin
