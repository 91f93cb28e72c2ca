// The example's command line.
#pragma once

#include <string>
#include <vector>

#include "../flag_reader.hpp"

namespace mlp {

inline constexpr const char* kUsage =
    R"(Trains a small network on the GPU, and leaves its profile in stepprof-logs.

Usage: cuda_mlp [--steps N] [--width N] [--starve[=MS]] [--graph]

  --steps N       how many batches of 512 examples to train on (default 2000)
  --width N       the size of both hidden layers (default 4096)
  --starve[=MS]   make the loader take MS milliseconds more for each batch (default 10)
  --graph         replay each step as a CUDA graph
  --help          print this
)";

struct Flags {
  int steps = 2000;
  int width = 4096;
  int starve_ms = 0;
  bool graph = false;
  bool help = false;
};

// Throws std::invalid_argument.
inline Flags parse_flags(const std::vector<std::string>& words) {
  Flags flags;
  for (examples::FlagReader flag(words); flag.next();) {
    if (flag.is("--steps")) {
      flags.steps = flag.number(1, 1000000000);
    } else if (flag.is("--width")) {
      flags.width = flag.number(1, 16384);
    } else if (flag.is("--starve")) {
      flags.starve_ms = flag.has_equals_sign() ? flag.number(1, 10000) : 10;
    } else if (flag.is("--graph") && !flag.has_equals_sign()) {
      flags.graph = true;
    } else if (flag.is("--help") || flag.is("-h")) {
      flags.help = true;
    } else {
      flag.refuse();
    }
  }
  return flags;
}

}  // namespace mlp
