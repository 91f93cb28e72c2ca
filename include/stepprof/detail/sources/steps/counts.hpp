// The sums behind STEPPROF_COUNT. Any thread adds to them without a lock, and each step takes them as it ends.
#pragma once

#include <stepprof/detail/analysis/model/trace.hpp>
#include <stepprof/detail/base/text.hpp>
#include <stepprof/detail/front/hub.hpp>
#include <stepprof/detail/front/name_table.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// A name keeps its slot for the life of the process.
class Counts {
 public:
  // What is counted during an aside has a slot of its own, so that it is no part of the training's throughput.
  void add(const Site& site, double amount, bool in_aside) noexcept {
    if (!is_finite(amount)) return;
    const std::uint64_t key = in_aside ? site.key | kInAside : site.key & ~kInAside;
    const std::size_t slot = names_.slot_of(key, {site.name, site.name_size});
    if (slot == kMaxCounts) return note_misuse(Misuse::kTooManyCounts);
    double sum = sums_[slot].load(std::memory_order_relaxed);
    while (!sums_[slot].compare_exchange_weak(sum, sum + amount, std::memory_order_relaxed)) {
    }
  }

  // Moves the sums to `sums`, which has room for kMaxCounts, and returns how many there are.
  std::size_t take(double* sums) noexcept {
    const std::size_t size = names_.size();
    for (std::size_t slot = 0; slot < size; ++slot) sums[slot] = sums_[slot].exchange(0, std::memory_order_relaxed);
    return size;
  }

  Vector<String> names() const {
    Vector<String> names(names_.size());
    for (std::size_t slot = 0; slot < names.size(); ++slot) {
      names[slot] = valid_text(names_.name(slot), kMaxTextBytes);
      if ((names_.key(slot) & kInAside) != 0) names[slot] += kAsideCountSuffix;
    }
    return names;
  }

 private:
  static constexpr std::uint64_t kInAside = 1;

  NameTable<kMaxCounts> names_{};
  std::atomic<double> sums_[kMaxCounts] = {};
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
