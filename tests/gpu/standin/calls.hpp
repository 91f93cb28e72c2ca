// The CUDA calls that the stand-ins know, with the numbers and names of the toolkit's headers.
#pragma once

#include <cupti_driver_cbid.h>
#include <cupti_runtime_cbid.h>

#include <cstdint>

namespace standin {

struct Function {
  bool in_driver;
  std::uint32_t id;
  const char* name;
};

#define STANDIN_RUNTIME(name) (::standin::Function{false, CUPTI_RUNTIME_TRACE_CBID_##name, #name})
#define STANDIN_DRIVER(name) (::standin::Function{true, CUPTI_DRIVER_TRACE_CBID_##name, #name})

inline constexpr Function kFunctions[] = {
    STANDIN_RUNTIME(cudaEventSynchronize_v3020),
    STANDIN_RUNTIME(cudaGetLastError_v3020),
    STANDIN_RUNTIME(cudaGraphLaunch_v10000),
    STANDIN_RUNTIME(cudaLaunchKernel_v7000),
    STANDIN_RUNTIME(cudaMemcpyAsync_v3020),
    STANDIN_RUNTIME(cudaMemcpyPeerAsync_v4000),
    STANDIN_RUNTIME(cudaMemsetAsync_v3020),
    STANDIN_RUNTIME(cudaStreamBeginCapture_v10000),
    STANDIN_RUNTIME(cudaStreamEndCapture_v10000),
    STANDIN_RUNTIME(cudaStreamSynchronize_v3020),
    STANDIN_RUNTIME(cudaStreamWaitEvent_v3020),
    STANDIN_DRIVER(cuCtxPopCurrent_v2),
    STANDIN_DRIVER(cuCtxPushCurrent_v2),
    STANDIN_DRIVER(cuCtxSynchronize),
    STANDIN_DRIVER(cuDeviceGet),
    STANDIN_DRIVER(cuDeviceGetAttribute),
    STANDIN_DRIVER(cuDeviceGetCount),
    STANDIN_DRIVER(cuDeviceGetName),
    STANDIN_DRIVER(cuDevicePrimaryCtxGetState),
    STANDIN_DRIVER(cuDevicePrimaryCtxRelease_v2),
    STANDIN_DRIVER(cuDevicePrimaryCtxRetain),
    STANDIN_DRIVER(cuDeviceTotalMem_v2),
    STANDIN_DRIVER(cuLaunchKernel),
};

}  // namespace standin
