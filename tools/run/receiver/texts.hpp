// The program's names: wide ones as UTF-8, and lasting copies, which are the handles of strings and domains.
#pragma once

#include <atomic>
#include <cstdlib>
#include <new>
#include <stepprof/detail/front/payload.hpp>
#include <string_view>

#include "run/range_names.hpp"

namespace stepprof::detail::run {

// Converts wide text to UTF-8. wcstombs() would depend on the program's locale.
class Utf8 {
 public:
  explicit Utf8(const wchar_t* wide) noexcept {
    for (wide = wide != nullptr ? wide : L"(null)"; *wide != L'\0' && add(static_cast<char32_t>(*wide)); ++wide) {
    }
  }

  std::string_view view() const noexcept { return {bytes_, size_}; }

 private:
  bool add(char32_t code) noexcept {
    if (code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) code = 0xFFFD;
    const unsigned continuations = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    if (size_ + continuations >= kMaxTextBytes) return false;
    constexpr char32_t kLead[] = {0, 0xC0, 0xE0, 0xF0};
    bytes_[size_++] = static_cast<char>(kLead[continuations] | code >> (6 * continuations));
    for (unsigned i = continuations; i-- > 0;) bytes_[size_++] = static_cast<char>(0x80U | (code >> (6 * i) & 0x3FU));
    return true;
  }

  char bytes_[kMaxTextBytes];
  std::size_t size_ = 0;
};

// Equal texts have one copy: modules that name the same domain share it, and Python registers a name at every call.
class KeptText {
 public:
  // Returns the lasting copy of the text, or null if memory has run out. It takes no lock.
  static const KeptText* of(std::string_view text) noexcept {
    std::atomic<const KeptText*>& bucket = buckets[std::hash<std::string_view>()(text) % kBuckets];
    const KeptText* first = bucket.load(std::memory_order_acquire);
    for (;;) {
      for (const KeptText* kept = first; kept != nullptr; kept = kept->next_) {
        if (kept->view() == text) return kept;
      }
      void* memory = std::calloc(1, sizeof(KeptText) + text.size() + 1);
      if (memory == nullptr) return nullptr;
      const KeptText* made = new (memory) KeptText(text, first);
      if (bucket.compare_exchange_strong(first, made, std::memory_order_acq_rel)) return made;
      std::free(memory);
    }
  }

  const char* c_str() const noexcept { return reinterpret_cast<const char*>(this + 1); }
  std::string_view view() const noexcept { return {c_str(), size_}; }
  bool names_library() const noexcept { return names_library_; }

 private:
  static constexpr std::size_t kBuckets = 65536;

  KeptText(std::string_view text, const KeptText* next) noexcept
      : next_(next),
        size_(text.copy(reinterpret_cast<char*>(this + 1), text.size())),
        names_library_(is_library_domain(text)) {}

  static inline std::atomic<const KeptText*> buckets[kBuckets];

  const KeptText* next_;
  std::size_t size_;
  bool names_library_;
};

}  // namespace stepprof::detail::run
