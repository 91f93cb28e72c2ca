// Numbers as people read them, the same in every locale.
#pragma once

#include <cstdio>
#include <stepprof/detail/base/text.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

template <class Part, class Whole>
double ratio(Part part, Whole whole) noexcept {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

// Whatever the program's locale makes of the decimal point, it comes out as '.'.
inline String with_decimal_point(std::string_view printed) {
  String number;
  for (const char c : printed) {
    if (is_digit(c) || is_letter(c) || c == '-' || c == '+') {
      number += c;
    } else if (number.empty() || number.back() != '.') {
      number += '.';
    }
  }
  return number;
}

inline String fixed(double value, int decimals) {
  char printed[400];
  static_cast<void>(std::snprintf(printed, sizeof(printed), "%.*f", decimals, value));
  return with_decimal_point(printed);
}

inline String json_number(double value) {
  if (!is_finite(value)) return "null";
  char printed[40];
  static_cast<void>(std::snprintf(printed, sizeof(printed), "%.12g", value));
  return with_decimal_point(printed);
}

inline String three_digits(double value) {
  const double size = value < 0 ? -value : value;
  if (size >= 99.95) return fixed(value, 0);
  return fixed(value, size >= 9.995 ? 1 : 2);
}

template <class Number>
String duration_text(Number nanos) {
  const auto value = static_cast<double>(nanos);
  if (value >= 999.5e6) return three_digits(value / 1e9) + " s";
  if (value >= 999.5e3) return three_digits(value / 1e6) + " ms";
  return value >= 999.5 ? three_digits(value / 1e3) + " us" : fixed(value, 0) + " ns";
}

inline String amount_text(double value) {
  if (value >= 999.5e9) return three_digits(value / 1e12) + "T";
  if (value >= 999.5e6) return three_digits(value / 1e9) + "G";
  if (value >= 999.5e3) return three_digits(value / 1e6) + "M";
  return value >= 9999.5 ? three_digits(value / 1e3) + "k" : three_digits(value);
}

inline String percent_text(double share) { return fixed(100 * share, 1) + "%"; }

// Returns a number with its noun, such as "1 step" or "2 steps".
template <class Number>
String counted(Number count, const char* noun) {
  return decimal(count) + ' ' + noun + (count == 1 ? "" : "s");
}

// Adds to a list that reads "a, b, c".
inline void add_item(String& list, const String& item, const char* separator = ", ") {
  if (!list.empty()) list += separator;
  list += item;
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
