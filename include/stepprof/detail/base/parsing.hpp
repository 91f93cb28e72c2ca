// Numbers and answers as people type them, the same in every locale.
#pragma once

#include <optional>
#include <stepprof/detail/base/text.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// Accepts only digits, and so few that sums of the results cannot overflow.
inline std::optional<std::int64_t> parse_whole_number(std::string_view text) {
  if (text.empty() || text.size() > 15) return std::nullopt;
  std::int64_t value = 0;
  for (const char digit : text) {
    if (!is_digit(digit)) return std::nullopt;
    value = 10 * value + (digit - '0');
  }
  return value;
}

// Accepts digits with at most one decimal point.
inline std::optional<double> parse_decimal(std::string_view text) {
  const bool has_fraction = contains(text, ".");
  const auto whole = parse_whole_number(take_until(text, '.'));
  const auto fraction = has_fraction ? parse_whole_number(text) : 0;
  if (!whole || !fraction) return std::nullopt;
  auto value = static_cast<double>(*fraction);
  for (std::size_t digit = 0; digit < text.size(); ++digit) value /= 10;
  return value + static_cast<double>(*whole);
}

// `word` is in lower case.
inline std::optional<bool> parse_yes_or_no(std::string_view word) {
  for (const char* yes : {"on", "1", "true", "yes", "y", "t", "enable", "enabled"}) {
    if (word == yes) return true;
  }
  for (const char* no : {"off", "0", "false", "no", "n", "f", "none", "disable", "disabled"}) {
    if (word == no) return false;
  }
  return std::nullopt;
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
