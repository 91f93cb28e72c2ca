// Rewrites one event of a PyTorch trace as valid JSON. For years Kineto pasted names and values into its JSON as they
// were, so real traces have unescaped quotes, bare backslashes, and values that are empty or unquoted.
#pragma once

#include <optional>
#include <stepprof/detail/base/types.hpp>
#include <string>
#include <string_view>

namespace stepprof::detail::command {

struct MendedJson {
  std::string text;               // Valid JSON that replaces the start of the original.
  std::size_t replaced_size = 0;  // The number of the original's bytes that it replaces.
  bool had_bare_backslash = false;
};

// `text` starts at the beginning of the trace or at the end of an event, and `open` lists the brackets that are open
// there, such as "{[". The text is rewritten up to the end of the next event, or of the trace if no event follows.
// Returns nothing if the text is damaged in another way, which may have cost whole events.
std::optional<MendedJson> mend_next_event(std::string_view text, std::string_view open);

}  // namespace stepprof::detail::command
