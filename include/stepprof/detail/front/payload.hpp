// A scope's run-time name and arguments, copied when the scope opens because temporaries do not outlive that.
//
//   field   descriptor  key words...  value words...
#pragma once

#include <stepprof/detail/front/record.hpp>
#include <string_view>
#include <type_traits>

namespace stepprof::detail {

inline constexpr std::size_t kMaxArguments = 4;

// A kName field has a key, which is the scope's name, and no value.
enum class FieldType : std::uint8_t { kName, kSigned, kUnsigned, kDouble, kBool, kText };

STEPPROF_DETAIL_LOCAL constexpr std::size_t words_for(std::size_t bytes) noexcept {
  return (bytes + sizeof(Word) - 1) / sizeof(Word);
}

STEPPROF_DETAIL_LOCAL constexpr std::size_t cut_size(std::size_t bytes) noexcept {
  return bytes < kMaxTextBytes ? bytes : kMaxTextBytes;
}

template <class T>
inline constexpr bool kIsText = std::is_convertible_v<const T&, std::string_view>;

// Never reads past the cut, the end of an array, or through a null pointer.
template <class Text>
STEPPROF_DETAIL_HOT std::string_view cut_text(const Text& text) noexcept {
  if constexpr (std::is_array_v<Text> && std::extent_v<Text> != 0) {
    const char* nul = std::char_traits<char>::find(text, cut_size(std::extent_v<Text>), '\0');
    return {text, nul != nullptr ? static_cast<std::size_t>(nul - text) : cut_size(std::extent_v<Text>)};
  } else if constexpr (std::is_convertible_v<const Text&, const char*>) {
    const char* characters = text;
    if (characters == nullptr) return "(null)";
    std::size_t size = 0;
    while (size < kMaxTextBytes && characters[size] != '\0') ++size;
    return {characters, size};
  } else {
    const std::string_view view = text;
    return {view.data(), cut_size(view.size())};
  }
}

template <class T>
constexpr std::size_t max_words() noexcept {
  if constexpr (!kIsText<T>) return 1;
  return words_for(std::extent_v<T> != 0 ? cut_size(std::extent_v<T>) : kMaxTextBytes);
}

template <class... Pairs>
constexpr std::size_t payload_capacity() noexcept {
  static_assert(sizeof...(Pairs) % 2 == 0, "stepprof: a scope's arguments come in pairs: \"key\", value");
  static_assert(sizeof...(Pairs) <= 2 * kMaxArguments, "stepprof: a scope takes at most four key, value pairs");
  return ((sizeof...(Pairs) / 2) + ... + max_words<Pairs>());
}

template <std::size_t kCapacity>
class Payload {
 public:
  STEPPROF_DETAIL_LOCAL Payload() = default;

  STEPPROF_DETAIL_HOT void add_name(std::string_view name) noexcept { add_field(FieldType::kName, name, {}); }

  STEPPROF_DETAIL_HOT void add_pairs() noexcept {}

  template <class Key, class Value, class... Rest>
  STEPPROF_DETAIL_HOT void add_pairs(const Key& key, const Value& value, const Rest&... rest) noexcept {
    static_assert(kIsText<Key>, "stepprof: an argument's key is a string");
    add_pair(cut_text(key), value);
    add_pairs(rest...);
  }

  STEPPROF_DETAIL_HOT std::size_t size() const noexcept { return size_; }

  STEPPROF_DETAIL_HOT std::string_view first_key() const noexcept {
    return {reinterpret_cast<const char*>(words_ + 1), size_ > 0 ? words_[0] >> 16U & 0xffffU : 0};
  }

  STEPPROF_DETAIL_HOT void copy_to(Word* destination) const noexcept {
    for (std::size_t i = 0, size = size_; i < size; ++i) destination[i] = words_[i];
  }

 private:
  template <class Value>
  STEPPROF_DETAIL_HOT void add_pair(std::string_view key, const Value& value) noexcept {
    if constexpr (kIsText<Value>) {
      add_field(FieldType::kText, key, cut_text(value));
    } else if constexpr (std::is_same_v<Value, bool>) {
      add_number(FieldType::kBool, key, value ? 1 : 0);
    } else if constexpr (std::is_unsigned_v<Value>) {
      add_number(FieldType::kUnsigned, key, static_cast<Word>(value));
    } else if constexpr (std::is_integral_v<Value> || std::is_enum_v<Value>) {
      add_number(FieldType::kSigned, key, static_cast<Word>(static_cast<std::int64_t>(value)));
    } else {
      static_assert(std::is_convertible_v<const Value&, double>,
                    "stepprof: an argument's value is an integer, a floating-point number, a bool or a string");
      add_number(FieldType::kDouble, key, bit_copy<Word>(to_double(value)));
    }
  }

  STEPPROF_DETAIL_HOT void add_number(FieldType type, std::string_view key, Word bits) noexcept {
    words_[size_++] = descriptor(type, key.size(), sizeof(Word));
    add_bytes(key);
    words_[size_++] = bits;
  }

  STEPPROF_DETAIL_HOT void add_field(FieldType type, std::string_view key, std::string_view value) noexcept {
    words_[size_++] = descriptor(type, key.size(), value.size());
    add_bytes(key);
    add_bytes(value);
  }

  // Copies word by word, which for a few bytes of unknown length is faster than memcpy, called or inlined.
  STEPPROF_DETAIL_HOT void add_bytes(std::string_view bytes) noexcept {
    std::size_t at = 0;
    const char* words = bytes.data();
#if !defined(__clang__)
    // g++ can lose track of a short literal's length, and then warns of a loop that never runs. This hides the literal.
    if (!__builtin_constant_p(bytes.size())) __asm__("" : "+r"(words));
#endif
    for (; at + sizeof(Word) <= bytes.size(); at += sizeof(Word)) {
      __builtin_memcpy(&words_[size_++], words + at, sizeof(Word));
    }
    if (at == bytes.size()) return;
    char tail[sizeof(Word)] = {};
    for (std::size_t i = 0; at + i < bytes.size() && i < sizeof(Word); ++i) tail[i] = bytes[at + i];
    words_[size_++] = bit_copy<Word>(tail);
  }

  STEPPROF_DETAIL_LOCAL static constexpr Word descriptor(FieldType type, std::size_t key_size,
                                                         std::size_t value_size) noexcept {
    return index_of(type) | Word{key_size} << 16U | Word{value_size} << 32U;
  }

  std::size_t size_ = 0;
  // This is left uninitialised, so that a scope that does not record does not pay for it.
  Word words_[kCapacity + 1];
};

struct Field {
  FieldType type;
  std::string_view key;
  std::string_view value;  // Text, or the eight bytes of a number.

  STEPPROF_DETAIL_LOCAL Word bits() const noexcept { return *reinterpret_cast<const Word*>(value.data()); }
};

// Reads the field at `at`, and moves `at` past it.
STEPPROF_DETAIL_LOCAL inline Field take_field(const Word*& at) noexcept {
  const Word descriptor = *at++;
  const auto take_bytes = [&at](std::size_t size) __attribute__((always_inline)) {
    const std::string_view bytes(reinterpret_cast<const char*>(at), size);
    at += words_for(size);
    return bytes;
  };
  const std::string_view key = take_bytes(descriptor >> 16U & 0xffffU);
  return {static_cast<FieldType>(descriptor & 0xffU), key, take_bytes(descriptor >> 32U)};
}

}  // namespace stepprof::detail
