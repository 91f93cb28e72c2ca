// A capture's times for one step, measured once in each block of consecutive steps.
#pragma once

#include <map>

#include "read/capture.hpp"

namespace stepprof::detail::command {

using Series = std::vector<double>;  // Nanoseconds, one value a block.
using NamedSeries = std::map<std::string, Series>;

// The median sees a steady change through wild steps, and the mean sees a stall that comes every few steps.
struct StepSeries {
  Series median;
  Series mean;
};

struct Samples {
  StepSeries step;       // Without asides.
  StepSeries with_gaps;  // With the unmarked time up to the next step.
  NamedSeries classes;
  NamedSeries scopes;  // Self time.
  NamedSeries kernels;
};

Samples sample(const Capture& capture);

}  // namespace stepprof::detail::command
