// The example's command line.
#pragma once

#include <string>
#include <vector>

#include "../flag_reader.hpp"
#include "dataset.hpp"

namespace fashion {

inline constexpr const char* kUsage =
    R"(Trains a small network on Fashion-MNIST, and leaves its profile in stepprof-logs.

Usage: fashion_mnist [--steps N] [--starve[=MS]] [--data FOLDER]

  --steps N       how many batches of 128 images to train on (default 3000)
  --starve[=MS]   make the loader take MS milliseconds more for each batch (default 10)
  --data FOLDER   where the data set's four .gz files are (default /usr/share/datasets/fashion-mnist);
                  without them it trains on generated data
  --help          print this
)";

struct Flags {
  int steps = 3000;
  int starve_ms = 0;
  std::string data = kDebianFolder;
  bool help = false;
};

// Throws std::invalid_argument.
inline Flags parse_flags(const std::vector<std::string>& words) {
  Flags flags;
  for (examples::FlagReader flag(words); flag.next();) {
    if (flag.is("--steps")) {
      flags.steps = flag.number(1, 1000000000);
    } else if (flag.is("--starve")) {
      flags.starve_ms = flag.has_equals_sign() ? flag.number(1, 10000) : 10;
    } else if (flag.is("--data")) {
      flags.data = flag.text();
    } else if (flag.is("--help") || flag.is("-h")) {
      flags.help = true;
    } else {
      flag.refuse();
    }
  }
  return flags;
}

}  // namespace fashion
