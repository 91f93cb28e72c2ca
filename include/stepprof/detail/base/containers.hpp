// The standard containers, under names that let the back end choose their allocator.
//
// Inside a job they use stepprof's own heap. In the command and the unit tests they are exactly the standard types.
#pragma once

#include <algorithm>
#include <charconv>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <stepprof/detail/base/allocator.hpp>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

using String = std::basic_string<char, std::char_traits<char>, Allocator<char>>;
template <class T>
using Vector = std::vector<T, Allocator<T>>;
template <class T>
using Deque = std::deque<T, Allocator<T>>;
template <class T>
using List = std::list<T, Allocator<T>>;
// Text can be looked up by a view. Numbers are converted, or each type of number would compile a search of its own.
template <class Key, class Value>
using Map = std::map<Key, Value, std::conditional_t<std::is_integral_v<Key>, std::less<Key>, std::less<>>,
                     Allocator<std::pair<const Key, Value>>>;
template <class Key, class Value>
using HashMap = std::unordered_map<Key, Value, std::hash<Key>, std::equal_to<>, Allocator<std::pair<const Key, Value>>>;

template <class T, class... Arguments>
std::shared_ptr<T> shared(Arguments&&... arguments) {
  return std::allocate_shared<T>(Allocator<T>(), std::forward<Arguments>(arguments)...);
}

template <class Wide>
__attribute__((noinline)) String wide_decimal(Wide value) {
  char digits[24];
  return {digits, std::to_chars(digits, digits + sizeof(digits), value).ptr};
}

template <class Integer>
String decimal(Integer value) {
  static_assert(std::is_integral_v<Integer>);
  return wide_decimal<std::conditional_t<std::is_signed_v<Integer>, std::int64_t, std::uint64_t>>(+value);
}

// Plain loops. Each use of the standard algorithm or member that does the same compiles five to twenty functions.

template <class T>
void append(Vector<T>& all, const Vector<T>& more) {
  for (const T& item : more) all.push_back(item);
}

// Null if none matches.
template <class Items, class Matches>
auto first_where(Items& items, Matches matches) -> decltype(&items[0]) {
  for (auto& item : items) {
    if (matches(item)) return &item;
  }
  return nullptr;
}

template <class Items, class Matches>
bool any_of(const Items& items, Matches matches) {
  return first_where(items, matches) != nullptr;
}

template <class T>
void keep_first(Vector<T>& items, std::size_t count) noexcept {
  while (items.size() > count) items.pop_back();
}

template <class T, class Matches>
void remove_where(Vector<T>& items, Matches matches) {
  static_assert(std::is_trivially_copyable_v<T>);
  std::size_t kept = 0;
  for (const T& item : items) {
    if (!matches(item)) items[kept++] = item;
  }
  keep_first(items, kept);
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
