// The example's command line.
#pragma once

#include <fashion_mnist/dataset.hpp>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "../flag_reader.hpp"

namespace data_parallel {

inline constexpr const char* kUsage =
    R"(Trains one network on Fashion-MNIST across MPI ranks, and leaves their profile in stepprof-logs.

Usage: mpirun -n 4 data_parallel [--steps N] [--slow-rank RANK] [--slow-ms MS] [--data FOLDER]

  --steps N          how many batches of 64 images each rank trains on (default 1000)
  --slow-rank RANK   make that rank's storage slow, so that the others wait for it
  --slow-ms MS       how many milliseconds that adds to each of its batches (default 20)
  --data FOLDER      where the data set's four .gz files are (default /usr/share/datasets/fashion-mnist);
                     without them it trains on generated data
  --help             print this
)";

struct Flags {
  int steps = 1000;
  std::optional<int> slow_rank;
  int slow_ms = 20;
  std::string data = fashion::kDebianFolder;
  bool help = false;
};

// Throws std::invalid_argument.
inline Flags parse_flags(const std::vector<std::string>& words, int ranks) {
  Flags flags;
  bool has_slow_ms = false;
  for (examples::FlagReader flag(words); flag.next();) {
    if (flag.is("--steps")) {
      flags.steps = flag.number(1, 1000000000);
    } else if (flag.is("--slow-rank")) {
      flags.slow_rank = flag.number(0, ranks - 1);
    } else if (flag.is("--slow-ms")) {
      flags.slow_ms = flag.number(1, 10000);
      has_slow_ms = true;
    } else if (flag.is("--data")) {
      flags.data = flag.text();
    } else if (flag.is("--help") || flag.is("-h")) {
      flags.help = true;
    } else {
      flag.refuse();
    }
  }
  if (has_slow_ms && !flags.slow_rank) throw std::invalid_argument("--slow-ms needs --slow-rank");
  return flags;
}

}  // namespace data_parallel
