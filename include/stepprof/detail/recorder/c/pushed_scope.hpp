// One scope that was opened by a push. Its name need not outlive that call, and so has to be copied: once for all if
// the same text keeps coming from the same address, as a literal's does, and otherwise into each record.
#pragma once

#include <atomic>
#include <cstring>
#include <new>
#include <stepprof/detail/front/scopes.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// Lasting sites for the names of compute scopes. An address picks one entry, which keeps the first name that it meets.
class SitesByAddress {
 public:
  // Null unless that is `name`. The text is compared every time, as it may be in a buffer that changes.
  STEPPROF_DETAIL_HOT static const Site* find(const char* name) noexcept {
    const Entry& entry = entry_for(name);
    // Acquire pairs with the release in offer().
    const bool is_ready = entry.state.load(std::memory_order_acquire) == State::kReady;
    return is_ready && std::strcmp(entry.name, name) == 0 ? &entry.site : nullptr;
  }

  STEPPROF_DETAIL_HOT static void offer(const char* name) noexcept {
    Entry& entry = entry_for(name);
    State free = State::kFree;
    if (entry.state.load(std::memory_order_relaxed) != free) return;
    const std::size_t size = ::strnlen(name, sizeof(entry.name));
    if (size == sizeof(entry.name) || !entry.state.compare_exchange_strong(free, State::kTaken)) return;
    std::memcpy(entry.name, name, size);
    entry.site = {entry.name, size, "", 0, Kind::kCompute, false};
    entry.state.store(State::kReady, std::memory_order_release);
  }

 private:
  enum class State : std::uint8_t { kFree, kTaken, kReady };

  struct alignas(128) Entry {
    std::atomic<State> state;
    Site site;
    char name[80];  // Zeroed, and so terminated.
  };

  STEPPROF_DETAIL_HOT static Entry& entry_for(const char* name) noexcept {
    return entries[std::uint64_t{reinterpret_cast<std::uintptr_t>(name)} * 0x9e3779b97f4a7c15U >> 54U];
  }

  static inline Entry entries[1024];
};

// Exactly one of its two ends must be called.
class PushedScope {
 public:
  STEPPROF_DETAIL_HOT PushedScope(const char* name, Kind kind) noexcept : named_(TerminatedName{name}, kind) {}

  // The commonest kind has a path of its own, which saves and restores few registers.
  STEPPROF_DETAIL_HOT static void make_compute(void* place, const char* name) noexcept {
    if (!is_recording()) {
      new (place) PushedScope(kUnnamed, false);
    } else if (const Site* site = SitesByAddress::find(name)) {
      new (place) PushedScope(*site, true);
    } else {
      make_with_copy(place, name);
    }
  }

  STEPPROF_DETAIL_HOT void end() const noexcept {
    site_ != nullptr ? span_.end(Kind::kCompute, Push{site_}) : end_named();
  }
  void end_late(Ticks at) const noexcept {
    site_ != nullptr ? span_.end_late(Kind::kCompute, at, Push{site_}) : named_.end_late(at);
  }

  Kind kind() const noexcept { return site_ != nullptr ? Kind::kCompute : named_.kind(); }
  // Empty if it began while no capture was open.
  std::string_view name() const noexcept { return site_ != nullptr ? site_->name : named_.name(); }

 private:
  // Its length is sought only while a capture is open.
  struct TerminatedName {
    const char* text;

    // NOLINTNEXTLINE(google-explicit-constructor): a scope's name is anything that converts.
    STEPPROF_DETAIL_HOT operator std::string_view() const noexcept { return {text, ::strnlen(text, kMaxTextBytes)}; }
  };

  struct Push {
    const Site* site;

    STEPPROF_DETAIL_HOT void operator()(ThreadState& thread, Ticks from, Ticks to) const noexcept {
      thread.push_scope(site, from, to);
    }
  };

  static constexpr Site kUnnamed{"", 0, "", 0, Kind::kCompute, false};

  STEPPROF_DETAIL_HOT PushedScope(const Site& site, bool record) noexcept : site_(&site), span_() {
    span_.begin(Kind::kCompute, record, {site.name, site.name_size},
                [](OpenSpans&, Ticks) { return OpenSpans::kNone; });
  }

  __attribute__((noinline)) static void make_with_copy(void* place, const char* name) noexcept {
    SitesByAddress::offer(name);
    new (place) PushedScope(name, Kind::kCompute);
  }

  __attribute__((noinline)) void end_named() const noexcept { named_.end(); }

  const Site* site_ = nullptr;
  union {
    Span span_;  // If it has a site.
    NamedSpan named_;
  };
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
