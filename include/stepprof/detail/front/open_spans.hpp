// A thread's unfinished steps, input, waits and asides. The collector reads them, so that a profile shows where a job
// hangs.
#pragma once

#include <atomic>
#include <stepprof/detail/front/record.hpp>
#include <string_view>

namespace stepprof::detail {

inline constexpr std::size_t kOpenSpanNameWords = 8;

struct OpenSpan {
  Ticks begin;
  const Site* site;    // Null if the name is known only at run time.
  std::int64_t label;  // A step's number, or the size of a run-time name.
  Kind kind;
  Word name[kOpenSpanNameWords];

  STEPPROF_DETAIL_LOCAL std::string_view name_text() const noexcept {
    if (site != nullptr) return {site->name, site->name_size};
    return {reinterpret_cast<const char*>(name), static_cast<std::size_t>(label)};
  }
};

// Only the owning thread publishes and withdraws spans. A slot's `begin` is 0 while it is free, and serves as its
// version: the reader accepts a slot only if `begin` is the same before and after reading it. For that, every store
// releases and every load acquires.
class OpenSpans {
 public:
  STEPPROF_DETAIL_LOCAL OpenSpans() = default;

  static constexpr std::uint8_t kNone = 16;

  // Returns the slot to withdraw later. If all are taken it returns kNone, and the span shows only once it has ended.
  STEPPROF_DETAIL_HOT std::uint8_t publish(Ticks begin, const Site* site, std::int64_t label = 0) noexcept {
    const std::uint8_t index = next_free();
    if (index == kNone) return kNone;
    taken_ |= 1U << index;
    slots_[index].site.store(site, std::memory_order_release);
    slots_[index].label.store(label, std::memory_order_release);
    slots_[index].begin.store(begin, std::memory_order_release);
    return index;
  }

  STEPPROF_DETAIL_LOCAL std::uint8_t publish(Ticks begin, Kind kind, std::string_view name) noexcept {
    if (next_free() == kNone) return kNone;
    Slot& slot = slots_[next_free()];
    Word words[kOpenSpanNameWords] = {};
    const std::size_t size = name.copy(reinterpret_cast<char*>(words), sizeof(words));
    for (std::size_t i = 0; i < kOpenSpanNameWords; ++i) slot.name[i].store(words[i], std::memory_order_release);
    slot.kind.store(kind, std::memory_order_release);
    return publish(begin, nullptr, static_cast<std::int64_t>(size));
  }

  STEPPROF_DETAIL_HOT void withdraw(std::uint8_t index) noexcept {
    if (index >= kNone) return;
    slots_[index].begin.store(0, std::memory_order_release);
    taken_ &= ~(1U << index);
  }

  // Any thread may call this.
  template <class Visit>
  void read(Visit&& visit) const {
    for (const Slot& slot : slots_) {
      OpenSpan span{};
      span.begin = slot.begin.load(std::memory_order_acquire);
      if (span.begin == 0) continue;
      span.site = slot.site.load(std::memory_order_acquire);
      span.label = slot.label.load(std::memory_order_acquire);
      span.kind = span.site != nullptr ? span.site->kind : slot.kind.load(std::memory_order_acquire);
      for (std::size_t i = 0; i < kOpenSpanNameWords; ++i) span.name[i] = slot.name[i].load(std::memory_order_acquire);
      if (slot.begin.load(std::memory_order_acquire) == span.begin) visit(span);
    }
  }

 private:
  struct Slot {
    std::atomic<Ticks> begin{0};
    std::atomic<const Site*> site{nullptr};
    std::atomic<std::int64_t> label{0};
    std::atomic<Kind> kind{Kind::kCompute};
    std::atomic<Word> name[kOpenSpanNameWords] = {};
  };

  STEPPROF_DETAIL_HOT std::uint8_t next_free() const noexcept {
    return static_cast<std::uint8_t>(__builtin_ctz(~taken_));
  }

  std::uint32_t taken_ = 0;
  Slot slots_[kNone];
};

}  // namespace stepprof::detail
