// Programs with both NVTX ranges and stepprof's macros. `nvtx_with_macros NAME` runs one.
#include <nvtx3/nvToolsExt.h>

#include <stepprof/stepprof.hpp>

namespace {

void range(const char* name) {
  nvtxRangePushA(name);
  nvtxRangePop();
}

void steps_by_macro(bool sends_ranges) {
  for (int n = 50; n < 56; ++n) {
    STEPPROF_STEP(n);
    STEPPROF_SCOPE("macro");
    if (!sends_ranges) continue;
    range("range");
    range("step");
  }
}

void steps_by_range() {
  for (int n = 0; n < 6; ++n) {
    nvtxRangePushA("step");
    range("range");
    { STEPPROF_SCOPE("macro"); }
    nvtxRangePop();
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view name = argc > 1 ? argv[1] : "";
  for (int i = 0; name == "set_up_first" && i < 5; ++i) range("allocate");
  name == "steps_by_range" ? steps_by_range() : steps_by_macro(name != "no_ranges");
}
