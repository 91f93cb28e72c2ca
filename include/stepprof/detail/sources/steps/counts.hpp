// The sums behind STEPPROF_COUNT. Any thread adds without a lock, and each step takes them as it ends.
#pragma once

#include <array>
#include <atomic>
#include <stepprof/detail/analysis/model/trace.hpp>
#include <stepprof/detail/base/text.hpp>
#include <stepprof/detail/front/hub.hpp>
#include <string_view>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// A name keeps its place for the life of the process.
class Counts {
 public:
  // What is counted during an aside has a place of its own, so that it is no part of training's throughput.
  void add(const Site& site, double amount, bool in_aside) noexcept {
    if (!is_finite(amount)) return;
    const Word key = site_word(&site) | (in_aside ? kInAside : 0);
    for (Place& place : places_) {
      Word owner = place.key.load(std::memory_order_acquire);
      if (owner == 0 && place.key.compare_exchange_strong(owner, key, std::memory_order_acq_rel)) owner = key;
      if (owner != key && (((owner ^ key) & kInAside) != 0 || name_of(owner) != name_of(key))) continue;
      double sum = place.sum.load(std::memory_order_relaxed);
      while (!place.sum.compare_exchange_weak(sum, sum + amount, std::memory_order_relaxed)) {
      }
      return;
    }
    note_misuse(Misuse::kTooManyCounts);
  }

  // Moves the sums to `sums`, which has room for kMaxCounts, and returns how many there are.
  std::size_t take(double* sums) noexcept {
    std::size_t size = 0;
    for (; size < kMaxCounts && places_[size].key.load(std::memory_order_relaxed) != 0; ++size) {
      sums[size] = places_[size].sum.exchange(0, std::memory_order_relaxed);
    }
    return size;
  }

  Vector<String> names() const {
    Vector<String> names;
    for (const Place& place : places_) {
      if (const Word key = place.key.load(std::memory_order_acquire))
        names.push_back(valid_text(name_of(key), 256).append((key & kInAside) != 0 ? kAsideCountSuffix : ""));
    }
    return names;
  }

 private:
  static constexpr Word kInAside = 1;

  struct Place {
    std::atomic<Word> key{0};  // A site, whose address is even, and kInAside.
    std::atomic<double> sum{0};
  };

  static std::string_view name_of(Word key) noexcept {
    const Site* site = site_from_word(key & ~kInAside);
    return {site->name, site->name_size};
  }

  std::array<Place, kMaxCounts> places_;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
