// Finds out why protobuf refused a file, which the library does not say.
#pragma once

#include "read/xplane/space_file.hpp"

namespace stepprof::detail::command {

struct WireCheck {
  enum class Fault : std::uint8_t { kNone, kTruncated, kCorrupt };

  Fault fault = Fault::kNone;
  std::uint64_t at = 0;     // The fault's offset. For kTruncated, the least size that the file should have.
  std::string mended_text;  // The first text that was mended, and its place. Empty if none was.
};

// Follows the format's structure up to the first fault. On the way, each byte of text that is not UTF-8 becomes '?'.
WireCheck check_and_mend(std::string& bytes);

// Returns the error to report, with the likeliest cause. `parsed` is whatever protobuf made of the bytes.
BadFile explain_damage(const fs::path& path, std::string_view bytes, const WireCheck& check, const XSpace& parsed);

}  // namespace stepprof::detail::command
