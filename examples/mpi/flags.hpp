// The example's command line.
#pragma once

#include <charconv>
#include <fashion_mnist/dataset.hpp>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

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
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::size_t equals = words[i].find('=');
    const std::string flag = words[i].substr(0, equals);
    const auto value = [&] {
      if (equals != std::string::npos) return words[i].substr(equals + 1);
      if (++i == words.size()) throw std::invalid_argument(flag + " needs a value");
      return words[i];
    };
    const auto number = [&](int least, int most) {
      const std::string text = value();
      const char* const end = text.data() + text.size();
      int read = -1;
      if (std::from_chars(text.data(), end, read).ptr == end && read >= least && read <= most) return read;
      throw std::invalid_argument(flag + " needs a whole number from " + std::to_string(least) + " to " +
                                  std::to_string(most) + ", not \"" + text + '"');
    };
    if (flag == "--steps") {
      flags.steps = number(1, 1000000000);
    } else if (flag == "--slow-rank") {
      flags.slow_rank = number(0, ranks - 1);
    } else if (flag == "--slow-ms") {
      flags.slow_ms = number(1, 10000);
      has_slow_ms = true;
    } else if (flag == "--data") {
      flags.data = value();
    } else if (flag == "--help" || flag == "-h") {
      flags.help = true;
    } else {
      throw std::invalid_argument("unknown argument \"" + words[i] + '"');
    }
  }
  if (has_slow_ms && !flags.slow_rank) throw std::invalid_argument("--slow-ms needs --slow-rank");
  return flags;
}

}  // namespace data_parallel
