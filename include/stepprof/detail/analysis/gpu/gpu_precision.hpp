// Sums the time of kernels by their numeric precision.
#pragma once

#include <array>
#include <stepprof/detail/analysis/gpu/kernels.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

struct KernelKind {
  Precision precision;
  bool is_matrix;
};

// Classifies kernels, and caches the result for each name.
class KernelKinds {
 public:
  explicit KernelKinds(const GpuTrace& gpu) : gpu_(gpu), is_matrix_(gpu.names.size()) {}

  KernelKind of(const GpuWork& work) {
    if (precisions_.count(work.name) == 0) {
      precisions_[work.name] = index_of(precision_of(gpu_.names[work.name]));
      is_matrix_[work.name] = is_matrix_name(gpu_.names[work.name]);
    }
    const auto by_name = static_cast<Precision>(precisions_[work.name]);
    // Another profiler's file may know more than the name tells.
    return {work.is_16_bit && !is_16_bit(by_name) ? Precision::k16Bit : by_name, is_matrix_[work.name]};
  }

 private:
  const GpuTrace& gpu_;
  Map<std::uint64_t, std::uint64_t> precisions_;
  Vector<bool> is_matrix_;
};

struct PrecisionMix {
  using Times = std::array<double, kPrecisionCount>;

  Times all_ns{};
  Times matrix_ns{};

  void add(KernelKind kind, double time_ns) noexcept {
    all_ns[index_of(kind.precision)] += time_ns;
    if (kind.is_matrix) matrix_ns[index_of(kind.precision)] += time_ns;
  }

  void add(const PrecisionMix& more) noexcept {
    for (std::size_t i = 0; i < kPrecisionCount; ++i) {
      all_ns[i] += more.all_ns[i];
      matrix_ns[i] += more.matrix_ns[i];
    }
  }

  static double sum(const Times& times) noexcept {
    double total = 0;
    for (const double time : times) total += time;
    return total;
  }

  // Returns the precision that has more than half of the time, or kUnknown. It looks only at matrix kernels, unless
  // kernels of unknown precision take more time than they do.
  Precision main() const noexcept {
    const double matrices = sum(matrix_ns);
    const Times& times = matrices > all_ns[index_of(Precision::kUnknown)] ? matrix_ns : all_ns;
    const auto* most = std::max_element(times.begin(), times.end());
    return 2 * *most > sum(times) ? static_cast<Precision>(most - times.begin()) : Precision::kUnknown;
  }
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
