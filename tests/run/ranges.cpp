// C++ programs that know only NVTX.
#include <c/own_clock.h>

#include <gpu/standin/gpu.hpp>
#include <harness/scenario.hpp>
#include <nvtx3/nvtx3.hpp>

namespace {

struct Trainer {
  static constexpr const char* name = "trainer";
};

template <class Body>
Readings in_range(const nvtx3::event_attributes& attributes, Body body) {
  Readings readings{clock_ms(), 0, 0, 0};
  {
    const nvtx3::scoped_range_in<Trainer> range(attributes);
    readings.begin = clock_ms();
    body();
    readings.end = clock_ms();
  }
  readings.after = clock_ms();
  return readings;
}

void forward() {
  NVTX3_FUNC_RANGE_IN(Trainer);
  pause_ms(6);
}

// For the stand-in GPU's script, which has the same clock.
void note(const char* topic, int n, const Readings& readings) {
  standin::Note note(topic);
  note.number("n", n).number("before", readings.before).number("begin", readings.begin);
  note.number("end", readings.end).number("after", readings.after);
}

}  // namespace

SCENARIO(timed) {
  const nvtx3::registered_string_in<Trainer> name("step");
  for (int n = 50; n < 62; ++n) {
    Readings input{};
    const Readings step = in_range(nvtx3::event_attributes(name, nvtx3::payload(n)), [&] {
      input = in_range(nvtx3::event_attributes("load"), [] { pause_ms(4); });
      forward();
    });
    tell_step(n, step, input);
  }
}

// The host runs ahead of the kernels, so only the GPU's records give the true step.
SCENARIO(on_gpu) {
  constexpr standin::Stream kStream;
  standin::Gpu* gpu = standin::find_gpu();
  standin::require(gpu != nullptr, "the stand-in driver is not on LD_LIBRARY_PATH");
  gpu->initialize();
  for (int n = 0; n < 12; ++n) {
    note("step", n, in_range(nvtx3::event_attributes("step"), [&] {
           note("input", n, in_range(nvtx3::event_attributes("load"), [] { pause_ms(1); }));
           gpu->transfer(kStream, standin::Operation::kCopyToDevice, 4096, 0.5);
           const nvtx3::scoped_range range("forward");
           gpu->launch(kStream, {"_Z5trainPf", 8});
         }));
  }
  gpu->synchronize(kStream);
}
