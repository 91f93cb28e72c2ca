#include "read/kineto/json_mender.hpp"

#include <cctype>

#include "support/strings.hpp"

namespace stepprof::detail::command {
namespace {

// Every event has this key exactly once, at or near its start.
constexpr std::string_view kPhaseKey = "\"ph\"";
constexpr std::size_t kNotFound = std::string_view::npos;

// The stream has turned all other white space into spaces.
std::string_view after_spaces(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(' '), text.size()));
}

// Removes any spaces and then `wanted` from the start of `text`. Returns false if something else comes after the
// spaces.
bool take_character(std::string_view& text, char wanted) {
  text = after_spaces(text);
  if (text.empty() || text[0] != wanted) return false;
  text.remove_prefix(1);
  return true;
}

// Returns the size of the valid JSON string that `text` starts with, including its quotes, or 0 if there is none.
std::size_t valid_string_size(std::string_view text) {
  const auto is_hex = [](char c) { return std::isxdigit(static_cast<unsigned char>(c)) != 0; };
  if (!starts_with(text, "\"")) return 0;
  for (std::size_t at = 1; at < text.size(); ++at) {
    if (text[at] == '"') return at + 1;
    if (text[at] != '\\') continue;
    const std::string_view escape = text.substr(++at, 5);
    const bool is_unicode =
        escape.size() == 5 && escape[0] == 'u' && std::all_of(escape.begin() + 1, escape.end(), is_hex);
    if (!is_unicode && !contains("\"\\/bfnrt", escape.substr(0, 1))) return 0;
  }
  return 0;
}

// Removes a key and its colon from the start of `text`, and returns the key with its quotes. It is empty on failure.
std::string_view take_key(std::string_view& text) {
  text = after_spaces(text);
  const std::string_view key = text.substr(0, valid_string_size(text));
  text.remove_prefix(key.size());
  return take_character(text, ':') ? key : std::string_view();
}

bool occurs_twice(std::string_view text, std::string_view part) { return text.find(part) != text.rfind(part); }

class EventMender {
 public:
  EventMender(std::string_view text, std::string_view open) : open_(open) {
    first_phase_ = text.find(kPhaseKey);
    const std::size_t second_phase = first_phase_ == kNotFound ? kNotFound : text.find(kPhaseKey, first_phase_ + 1);
    is_last_event_ = second_phase == kNotFound;
    // No guess may reach into the following event, or past a zero byte.
    text = text.substr(0, second_phase);
    text_ = rest_ = text.substr(0, text.find('\0'));
  }

  std::optional<MendedJson> run() && {
    if (!copy_to_end_of_event() && !skip_to_end_of_event()) return std::nullopt;
    result_.text.pop_back();  // The last comma is the original's to supply.
    result_.replaced_size = position();
    // A key that occurs twice shows that the halves of two events have been joined.
    const std::string_view event = text_.substr(0, position());
    if (occurs_twice(event, "\"ts\":") || occurs_twice(event, "\"cat\":") || occurs_twice(event, "\"args\":"))
      return std::nullopt;
    return std::move(result_);
  }

 private:
  std::size_t position() const { return text_.size() - rest_.size(); }
  // The number of open brackets between two events. The list of events is the whole trace, or a member of it.
  std::size_t list_depth() const { return starts_with(open_, "[") ? 1 : 2; }
  bool is_in_event() const { return position() > first_phase_ && open_.size() > list_depth(); }
  bool is_at_event_level() const { return open_.size() == list_depth() + 1 && open_.back() == '{'; }

  // Every value is written with a comma after it, which the parser accepts before a closing bracket too.
  bool copy_to_end_of_event() {
    do {
      while (!open_.empty() && take_character(rest_, ',')) continue;
      if (!open_.empty() && take_character(rest_, closing_bracket())) {
        const bool ends_event = is_in_event() && is_at_event_level();
        close_bracket();
        if (ends_event) return true;
      } else if (!copy_member()) {
        return false;
      }
    } while (!open_.empty());
    return true;
  }

  char closing_bracket() const { return open_.back() == '{' ? '}' : ']'; }

  void close_bracket() {
    result_.text += {closing_bracket(), ','};
    open_.pop_back();
  }

  bool copy_member() {
    const std::size_t size_before = result_.text.size();
    if (ends_with(open_, "{")) {
      const std::string_view key = take_key(rest_);
      if (key.empty()) return false;
      result_.text.append(key) += ':';
    }
    rest_ = after_spaces(rest_);
    if (starts_with_any(rest_, {"{", "["})) {
      open_ += rest_[0];
      result_.text += rest_[0];
      rest_.remove_prefix(1);
      return true;
    }
    const bool is_copied = !open_.empty() && (starts_with(rest_, "\"") ? copy_string() : copy_bare_value());
    if (!is_copied) result_.text.resize(size_before);
    return is_copied;
  }

  // The parser's handler takes numbers as text, so any value can be written as a string.
  bool copy_bare_value() {
    constexpr std::size_t kLongestValue = 200;
    const std::size_t size = rest_.find_first_of(",]}\"\\{[");
    if (size == kNotFound || (rest_[size] != ',' && rest_[size] != closing_bracket())) return false;
    const std::string_view value = trimmed(rest_.substr(0, size));
    // Kineto formats an event's own numbers correctly, so anything else there is damage.
    const bool is_number = value.find_first_not_of("0123456789.+-eE") == kNotFound;
    const bool is_literal = value == "true" || value == "false" || value == "null";
    if (value.size() > kLongestValue || (is_at_event_level() && !is_number && !is_literal)) return false;
    result_.text += value.empty() || value == "null" ? "null," : '"' + std::string(value) + "\",";
    rest_.remove_prefix(size);
    return true;
  }

  bool copy_string() {
    std::size_t size = valid_string_size(rest_);
    if (size > 0 && can_follow_value(rest_.substr(size))) {
      result_.text.append(rest_.substr(0, size)) += ',';
    } else {
      size = unescaped_string_size();
      if (size == 0) return false;
      const std::string_view content = rest_.substr(1, size - 2);
      result_.had_bare_backslash = result_.had_bare_backslash || contains(content, "\\");
      result_.text += '"' + replaced(replaced(content, "\\", "\\\\"), "\"", "\\\"") + "\",";
    }
    rest_.remove_prefix(size);
    return true;
  }

  // Returns the size of a string in which nothing was escaped, or 0. It ends at the first quote after which the JSON
  // can go on. A name or a value may itself hold JSON, whose quotes must be passed over.
  std::size_t unescaped_string_size() const {
    int open_braces = 0;
    for (std::size_t at = 1; at < rest_.size(); ++at) {
      open_braces += rest_[at] == '{' ? 1 : rest_[at] == '}' ? -1 : 0;
      if (rest_[at] != '"') continue;
      const std::string_view after = rest_.substr(at + 1);
      if (is_at_event_level() ? can_follow_name(after) : open_braces <= 0 && can_follow_value(after)) return at + 1;
    }
    return 0;
  }

  bool can_follow_value(std::string_view after) const {
    if (open_.back() == '[') return take_character(after, ',') || take_character(after, ']');
    const bool has_comma = take_character(after, ',');
    if (!take_character(after, '}')) return has_comma && !take_key(after).empty();
    return after_spaces(after).empty() || starts_with_any(after_spaces(after), {",", "]", "}"});
  }

  // An event has only a few keys, so this test is stricter than can_follow_value().
  static bool can_follow_name(std::string_view after) {
    if (take_character(after, '}'))
      return take_character(after, ']') || (take_character(after, ',') && take_character(after, '{'));
    return take_character(after, ',') &&
           starts_with_any(take_key(after), {kPhaseKey, "\"cat\"", "\"name\"", "\"pid\"", "\"tid\"", "\"ts\"",
                                             "\"dur\"", "\"id\"", "\"bp\"", "\"args\""});
  }

  // Gives up the rest of an event whose arguments cannot be mended. Returns false if the fault is not in the arguments,
  // or if the event's end cannot be found.
  bool skip_to_end_of_event() {
    if (!is_in_event() || !contains(text_.substr(0, position()), "\"args\":")) return false;
    for (std::size_t brace = text_.rfind('}'); brace != kNotFound && brace > first_phase_;
         brace = text_.rfind('}', brace - 1)) {
      std::string_view after = text_.substr(brace + 1);
      if (is_last_event_ ? take_character(after, ']') : take_character(after, ',') && take_character(after, '{')) {
        rest_ = text_.substr(brace + 1);
        while (open_.size() > list_depth()) close_bracket();
        return true;
      }
    }
    return false;
  }

  std::string_view text_;
  std::string_view rest_;  // The end of `text_` that has not been copied yet.
  std::string open_;       // The brackets that are open, the outermost first.
  std::size_t first_phase_ = kNotFound;
  bool is_last_event_ = false;
  MendedJson result_;
};

}  // namespace

std::optional<MendedJson> mend_next_event(std::string_view text, std::string_view open) {
  return EventMender(text, open).run();
}

}  // namespace stepprof::detail::command
