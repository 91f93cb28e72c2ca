// The example's command line.
#pragma once

#include <charconv>
#include <stdexcept>
#include <string>
#include <vector>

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

inline int parse_number(const std::string& flag, const std::string& text, int most) {
  int number = 0;
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, number).ptr != end || number < 1 || number > most) {
    throw std::invalid_argument(flag + " needs a whole number from 1 to " + std::to_string(most) + ", not \"" + text +
                                '"');
  }
  return number;
}

// Throws std::invalid_argument.
inline Flags parse_flags(const std::vector<std::string>& words) {
  Flags flags;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::size_t equals = words[i].find('=');
    const std::string flag = words[i].substr(0, equals);
    const auto value = [&] {
      if (equals != std::string::npos) return words[i].substr(equals + 1);
      if (++i == words.size()) throw std::invalid_argument(flag + " needs a value");
      return words[i];
    };
    if (flag == "--steps") {
      flags.steps = parse_number(flag, value(), 1000000000);
    } else if (flag == "--width") {
      flags.width = parse_number(flag, value(), 16384);
    } else if (flag == "--starve") {
      flags.starve_ms = equals == std::string::npos ? 10 : parse_number(flag, value(), 10000);
    } else if (words[i] == "--graph") {
      flags.graph = true;
    } else if (flag == "--help" || flag == "-h") {
      flags.help = true;
    } else {
      throw std::invalid_argument("unknown argument \"" + words[i] + '"');
    }
  }
  return flags;
}

}  // namespace mlp
