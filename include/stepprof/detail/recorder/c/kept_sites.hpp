// Lasting sites for the names of C's counts and values, which need not outlive their call. It takes no lock.
#pragma once

#include <atomic>
#include <stepprof/detail/front/hub.hpp>

namespace stepprof::detail {

inline namespace STEPPROF_DETAIL_BACKEND {

class KeptSites {
 public:
  // Null once there are too many. Threads that race may each keep a name, which is harmless: names are what is
  // compared.
  static const Site* named(const char* text) noexcept {
    const std::string_view name = cut_text(text);
    for (Entry& entry : entries) {
      const State state = entry.state.load(std::memory_order_acquire);
      if (state == State::kReady && name == std::string_view(entry.name, entry.site.name_size)) return &entry.site;
      State free = State::kFree;
      if (state != State::kFree || !entry.state.compare_exchange_strong(free, State::kTaken)) continue;
      entry.site = {entry.name, name.copy(entry.name, kMaxTextBytes), "", 0, Kind::kCompute, false};
      entry.state.store(State::kReady, std::memory_order_release);
      return &entry.site;
    }
    note_misuse(Misuse::kTooManyNames);
    return nullptr;
  }

 private:
  enum class State : std::uint8_t { kFree, kTaken, kReady };

  struct Entry {
    std::atomic<State> state;
    Site site;
    char name[kMaxTextBytes];
  };

  static inline Entry entries[256];
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
