// Tells a change from noise. Neighbouring steps are slow together and single steps are wild, so the samples each stand
// for a block of steps, and they are compared by rank.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace stepprof::detail::command {

// With fewer samples a side, even two that do not overlap at all could be chance.
inline constexpr std::size_t kFewestBlocks = 5;
inline constexpr std::size_t kMostBlocks = 16;

struct Shift {
  double before = 0;  // Medians.
  double after = 0;
  double estimate = 0;  // The median of all differences between a sample of each side (Hodges and Lehmann).
  double low = 0;       // Its 99% interval, from the Mann-Whitney test.
  double high = 0;
  bool is_tested = false;  // False with too few samples.

  bool is_beyond_noise() const noexcept { return is_tested && (low > 0 || high < 0); }
};

inline double median_of(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

// Neither side is empty.
inline Shift shift_between(const std::vector<double>& before, const std::vector<double>& after) {
  constexpr double kNormalQuantile = 2.576;
  std::vector<double> differences;
  differences.reserve(before.size() * after.size());
  for (const double a : before) {
    for (const double b : after) differences.push_back(b - a);
  }
  std::sort(differences.begin(), differences.end());
  const auto pairs = static_cast<double>(differences.size());
  const double spread = std::sqrt(pairs * static_cast<double>(before.size() + after.size() + 1) / 12);
  const auto outside = static_cast<std::size_t>(std::max(0.0, pairs / 2 - kNormalQuantile * spread));
  return {median_of(before),
          median_of(after),
          median_of(differences),
          differences[outside],
          differences[differences.size() - 1 - outside],
          std::min(before.size(), after.size()) >= kFewestBlocks};
}

}  // namespace stepprof::detail::command
