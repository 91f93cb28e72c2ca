// String helpers that the command needs in addition to the SDK's.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <stepprof/detail/base/json.hpp>
#include <vector>

namespace stepprof::detail::command {

inline bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::any_of(prefixes.begin(), prefixes.end(), [text](auto prefix) { return starts_with(text, prefix); });
}

inline bool ends_with_any(std::string_view text, std::initializer_list<std::string_view> suffixes) {
  return std::any_of(suffixes.begin(), suffixes.end(), [text](auto suffix) { return ends_with(text, suffix); });
}

inline bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::any_of(parts.begin(), parts.end(), [text](auto part) { return contains(text, part); });
}

inline std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

inline std::string texts_json(const std::vector<std::string>& texts) {
  std::string list;
  for (const std::string& text : texts) add_item(list, json_string(text));
  return '[' + list + ']';
}

// Escapes control characters, and cuts the text off with "..." after about `limit` bytes.
inline std::string shortened(std::string_view text, std::size_t limit) {
  return printable(valid_text(text, limit)) + (text.size() > limit ? "..." : "");
}

}  // namespace stepprof::detail::command
