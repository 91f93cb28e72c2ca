#include "spin.hpp"

namespace spin {

// Unlike the cycle counter, this does not follow the GPU's changing frequency.
__device__ static unsigned long long nanoseconds() {
  unsigned long long now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__global__ void kernel(unsigned long long duration_ns) {
  const unsigned long long begin = nanoseconds();
  while (nanoseconds() - begin < duration_ns) {
  }
}

void launch(cudaStream_t stream, double microseconds) {
  kernel<<<1, 1, 0, stream>>>(static_cast<unsigned long long>(microseconds * 1000));
  check(cudaGetLastError());
}

}  // namespace spin
