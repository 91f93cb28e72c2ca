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

template <class T>
void append(Vector<T>& all, const Vector<T>& more) {
  all.insert(all.end(), more.begin(), more.end());
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
