// One scope that a push has opened. Its name need not outlive that call, so it has to be copied. If the same text keeps
// coming from the same address, as a literal does, it is copied once; otherwise it is copied into each record.
#pragma once

#include <atomic>
#include <cstring>
#include <new>
#include <stepprof/detail/front/scopes.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// Caches sites for the names of compute scopes. A name's address picks an entry, which keeps the first name it meets.
class SitesByAddress {
 public:
  // Returns null unless the entry holds `name`. The text is compared every time, as it may be in a buffer that changes.
  STEPPROF_DETAIL_HOT static const Site* find(const char* name) noexcept {
    const Site* site = entry_for(name).load(std::memory_order_acquire);
    return site != nullptr && std::strcmp(site->name, name) == 0 ? site : nullptr;
  }

  static void offer(const char* name) noexcept {
    if (entry_for(name).load(std::memory_order_relaxed) != nullptr) return;
    const Site site{name, ::strnlen(name, kMaxTextBytes), "", 0, Kind::kCompute, false};
    entry_for(name).store(installed_backend()->keep_site(site), std::memory_order_release);
  }

 private:
  STEPPROF_DETAIL_HOT static std::atomic<const Site*>& entry_for(const char* name) noexcept {
    return entries[std::uint64_t{reinterpret_cast<std::uintptr_t>(name)} * 0x9e3779b97f4a7c15U >> 54U];
  }

  static inline std::atomic<const Site*> entries[1024];
};

// The owner must end the scope exactly once.
class PushedScope {
 public:
  STEPPROF_DETAIL_HOT PushedScope(const char* name, Kind kind) noexcept : named_(TerminatedName{name}, kind) {}

  // The commonest kind has a path of its own, which saves and restores few registers.
  STEPPROF_DETAIL_HOT static void make_compute(void* place, const char* name) noexcept {
    if (!is_recording()) {
      new (place) PushedScope(nullptr);
    } else if (const Site* site = SitesByAddress::find(name)) {
      new (place) PushedScope(site);
    } else {
      make_with_copy(place, name);
    }
  }

  STEPPROF_DETAIL_HOT void end() const noexcept { is_named_ ? end_named() : span_.end(Kind::kCompute, Push{site_}); }
  void end_late(Ticks at) const noexcept {
    is_named_ ? named_.end_late(at) : span_.end_late(Kind::kCompute, at, Push{site_});
  }

  Kind kind() const noexcept { return is_named_ ? named_.kind() : Kind::kCompute; }
  // Returns empty text if the scope began while no capture was open.
  std::string_view name() const noexcept { return is_named_ ? named_.name() : site_ != nullptr ? site_->name : ""; }

 private:
  // A C string whose length is measured only while a capture is open.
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

  // `site` is null while no capture is open.
  STEPPROF_DETAIL_HOT explicit PushedScope(const Site* site) noexcept : site_(site), is_named_(false), span_() {
    if (site == nullptr) return;
    span_.begin(Kind::kCompute, true, {site->name, site->name_size},
                [](OpenSpans&, Ticks) { return OpenSpans::kNone; });
  }

  __attribute__((noinline)) static void make_with_copy(void* place, const char* name) noexcept {
    SitesByAddress::offer(name);
    new (place) PushedScope(name, Kind::kCompute);
  }

  __attribute__((noinline)) void end_named() const noexcept { named_.end(); }

  const Site* site_ = nullptr;
  bool is_named_ = true;  // Says which member of the union is in use.
  union {
    Span span_;
    NamedSpan named_;
  };
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
