// NVTX with no tool attached, where its header is installed. It records nothing, so it compares with a scope that is
// off.
#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>

#include "capture.hpp"

namespace {

void nvtx_without_tool(benchmark::State& state) {
  for ([[maybe_unused]] auto _ : state) {
    nvtxRangePushA("work");
    benchmark::ClobberMemory();
    nvtxRangePop();
  }
}
BENCHMARK(nvtx_without_tool)->Apply(as_one_of_many);

}  // namespace
#endif
