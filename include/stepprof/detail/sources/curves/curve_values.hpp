// The latest number of each of the program's curves. Any thread sets one without a lock, and each step takes those that
// are new as it ends.
#pragma once

#include <array>
#include <atomic>
#include <stepprof/detail/base/text.hpp>
#include <stepprof/detail/front/record.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// A name keeps its place for the life of the process.
class CurveValues {
 public:
  using Mask = std::uint64_t;  // A bit for each place.
  static constexpr std::size_t kPlaces = 64;

  struct Latest {
    float value;  // All that TensorBoard keeps.
    bool is_in_step;
  };

  void set(const Site& site, double value, bool is_in_step) noexcept {
    const std::size_t place = place_of(site);
    if (place == kPlaces) return has_overflowed_.store(true, std::memory_order_relaxed);
    latest_[place].store(bit_copy<std::uint32_t>(static_cast<float>(value)) | (is_in_step ? kInStep : 0),
                         std::memory_order_relaxed);
    fresh_.fetch_or(Mask{1} << place, std::memory_order_release);
  }

  bool has_fresh() const noexcept { return fresh_.load(std::memory_order_relaxed) != 0; }
  Mask take_fresh() noexcept { return fresh_.exchange(0, std::memory_order_acquire); }

  Latest latest(std::size_t place) const noexcept {
    const Word word = latest_[place].load(std::memory_order_relaxed);
    return {bit_copy<float>(static_cast<std::uint32_t>(word)), (word & kInStep) != 0};
  }

  // Of a place that has been set.
  String name(std::size_t place) const {
    return valid_text(name_of(*sites_[place].load(std::memory_order_acquire)), 256);
  }

  bool has_overflowed() const noexcept { return has_overflowed_.load(std::memory_order_relaxed); }

 private:
  static constexpr Word kInStep = Word{1} << 32U;

  static std::string_view name_of(const Site& site) noexcept { return {site.name, site.name_size}; }

  // kPlaces if all are taken.
  std::size_t place_of(const Site& site) noexcept {
    std::size_t place = 0;
    for (; place < kPlaces; ++place) {
      const Site* owner = sites_[place].load(std::memory_order_acquire);
      if (owner == nullptr && sites_[place].compare_exchange_strong(owner, &site, std::memory_order_acq_rel)) break;
      if (owner == &site || name_of(*owner) == name_of(site)) break;
    }
    return place;
  }

  std::atomic<Mask> fresh_{0};
  std::atomic<bool> has_overflowed_{false};
  std::array<std::atomic<const Site*>, kPlaces> sites_{};
  std::array<std::atomic<Word>, kPlaces> latest_{};
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
