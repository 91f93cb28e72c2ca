// Writes JSON.
#pragma once

#include <stepprof/detail/base/figures.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

class JsonObject {
 public:
  JsonObject& raw(std::string_view key, const String& json) {
    add_item(members_, json_string(key) + ": " + json);
    return *this;
  }
  JsonObject& text(std::string_view key, std::string_view value) { return raw(key, json_string(value)); }
  JsonObject& number(std::string_view key, double value) { return raw(key, json_number(value)); }
  template <class Integer>
  JsonObject& integer(std::string_view key, Integer value) {
    return raw(key, decimal(value));
  }
  template <class Number>
  JsonObject& millis(std::string_view key, Number nanos) {
    return number(key, ratio(nanos, kMillisecond));
  }
  JsonObject& flag(std::string_view key, bool value) { return raw(key, value ? "true" : "false"); }
  JsonObject& null(std::string_view key) { return raw(key, "null"); }

  String json() const { return '{' + members_ + '}'; }

 private:
  String members_;
};

template <class Items, class ToJson>
String json_array(const Items& items, ToJson to_json) {
  String elements;
  for (const auto& item : items) add_item(elements, to_json(item).json());
  return '[' + elements + ']';
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
