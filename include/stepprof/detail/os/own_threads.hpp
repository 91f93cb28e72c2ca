// Knows stepprof's own threads, so that they and what they use can be told from the program's.
#pragma once

#include <algorithm>
#include <atomic>
#include <stepprof/detail/os/cpu_clocks.hpp>

namespace stepprof::detail::os {
inline namespace STEPPROF_DETAIL_BACKEND {

// A few ids of threads. Unlike thread-local storage, it never makes the C library call malloc.
class ThreadIdSet {
 public:
  void add(std::uint32_t id) noexcept { replace(0, id); }
  void remove(std::uint32_t id) noexcept { replace(id, 0); }
  bool contains(std::uint32_t id) const noexcept { return std::find(begin(), end(), id) != end(); }

  // A free place holds 0.
  const std::atomic<std::uint32_t>* begin() const noexcept { return std::begin(ids_); }
  const std::atomic<std::uint32_t>* end() const noexcept { return std::end(ids_); }

 private:
  void replace(std::uint32_t old_id, std::uint32_t new_id) noexcept {
    for (std::atomic<std::uint32_t>& id : ids_) {
      std::uint32_t expected = old_id;
      if (id.compare_exchange_strong(expected, new_id)) return;
    }
  }

  std::atomic<std::uint32_t> ids_[32];
};

class OwnThreads {
 public:
  // Each of stepprof's threads calls these two as it starts and ends.
  static void enter(std::uint32_t id) noexcept { all.add(id); }
  static void leave(std::uint32_t id) noexcept {
    all.remove(id);
    with_own_descriptors.remove(id);
    ended_cpu_ns += std::max<Nanos>(cpu_ns_of_thread(id), 0);
  }

  static std::int64_t count() noexcept {
    return std::count_if(all.begin(), all.end(), [](const auto& id) { return id != 0; });
  }

  static Nanos cpu_ns() noexcept {
    Nanos total = ended_cpu_ns;
    for (const std::uint32_t id : all) total += id != 0 ? std::max<Nanos>(cpu_ns_of_thread(id), 0) : 0;
    return total;
  }

  static inline ThreadIdSet all{};
  static inline ThreadIdSet with_own_descriptors{};  // See os/descriptor_table.hpp.

 private:
  static inline std::atomic<Nanos> ended_cpu_ns{0};
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
