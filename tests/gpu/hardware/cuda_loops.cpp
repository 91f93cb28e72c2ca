// Loops with kernels of known length, written against the real CUDA runtime.
#include <array>
#include <gpu/marks.hpp>

#include "spin.hpp"

namespace loops {

using spin::check;

static void starved_steps(cudaStream_t stream, int first, cudaGraphExec_t graph = nullptr) {
  for (int n = first; n < first + 10; ++n) {
    step(n, [&] {
      load_batch(4);
      STEPPROF_SCOPE("train");
      if (graph != nullptr) {
        check(cudaGraphLaunch(graph, stream));
      } else {
        spin::launch(stream, 6000);
      }
      check(cudaStreamSynchronize(stream));
    });
  }
}

SCENARIO(has_gpu) { spin::has_gpu(); }

SCENARIO(input_bound) { starved_steps(spin::warm_stream(), 0); }

SCENARIO(running_ahead) {
  cudaStream_t stream = spin::warm_stream();
  std::array<cudaEvent_t, 4> done{};
  for (cudaEvent_t& event : done) check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  for (int n = 0; n < 45; ++n) {
    step(n, [&] {
      cudaEvent_t event = done[static_cast<std::size_t>(n) % done.size()];
      check(cudaEventSynchronize(event));
      for (int i = 0; i < 2; ++i) spin::launch(stream, 5000);
      check(cudaEventRecord(event, stream));
    });
  }
}

// Known trouble: a capture after an empty one got no kernels, and graphs got wrong launches after the first.
SCENARIO(three_captures) {
  cudaStream_t stream = spin::warm_stream();
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int i = 0; i < 3; ++i) spin::launch(stream, 2000);
  cudaGraph_t captured = nullptr;
  check(cudaStreamEndCapture(stream, &captured));
  cudaGraphExec_t graph = nullptr;
  check(cudaGraphInstantiateWithFlags(&graph, captured, 0));

  const auto capture = [](auto body) {
    standin::require(stepprof::start({}).ok(), "start() failed");
    body();
    standin::require(stepprof::stop().ok(), "stop() failed");
  };
  capture([] { step(0, [] { load_batch(1); }); });
  capture([&] { starved_steps(stream, 100); });
  capture([&] { starved_steps(stream, 200, graph); });
}

}  // namespace loops
