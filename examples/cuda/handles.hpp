// CUDA's resources as objects that free themselves, and its errors as exceptions.
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>

#define CHECK(call) ::mlp::check(call, #call)

namespace mlp {

inline void check(cudaError_t error, const char* call) {
  if (error != cudaSuccess) throw std::runtime_error(std::string(call) + ": " + cudaGetErrorString(error));
}

inline void check(cublasStatus_t status, const char* call) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw std::runtime_error(std::string(call) + ": " + cublasGetStatusString(status));
}

template <auto Destroy>
struct Destroyer {
  template <class Pointer>
  void operator()(Pointer pointer) const {
    Destroy(pointer);
  }
};

template <class Pointer, auto Destroy>
using Handle = std::unique_ptr<std::remove_pointer_t<Pointer>, Destroyer<Destroy>>;

using Stream = Handle<cudaStream_t, cudaStreamDestroy>;
using Event = Handle<cudaEvent_t, cudaEventDestroy>;
using Graph = Handle<cudaGraphExec_t, cudaGraphExecDestroy>;
using Blas = Handle<cublasHandle_t, cublasDestroy>;
template <class Element>
using OnDevice = Handle<Element*, cudaFree>;
template <class Element>
using Pinned = Handle<Element*, cudaFreeHost>;

inline Stream make_stream() {
  cudaStream_t stream = nullptr;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return Stream(stream);
}

inline Event make_event() {
  cudaEvent_t event = nullptr;
  CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  return Event(event);
}

template <class Element>
OnDevice<Element> on_device(int count) {
  void* memory = nullptr;
  CHECK(cudaMalloc(&memory, sizeof(Element) * static_cast<std::size_t>(count)));
  return OnDevice<Element>(static_cast<Element*>(memory));
}

// Only pinned memory can be copied while the host goes on.
template <class Element>
Pinned<Element> pinned(int count) {
  void* memory = nullptr;
  CHECK(cudaMallocHost(&memory, sizeof(Element) * static_cast<std::size_t>(count)));
  return Pinned<Element>(static_cast<Element*>(memory));
}

// Records what enqueue() puts on the stream. None of it runs.
template <class Enqueue>
Graph capture_graph(cudaStream_t stream, Enqueue enqueue) {
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  enqueue();
  cudaGraph_t captured = nullptr;
  CHECK(cudaStreamEndCapture(stream, &captured));
  const Handle<cudaGraph_t, cudaGraphDestroy> owner(captured);
  cudaGraphExec_t graph = nullptr;
  CHECK(cudaGraphInstantiateWithFlags(&graph, captured, 0));
  return Graph(graph);
}

}  // namespace mlp
