// Feeds a file to RapidJSON in blocks. It keeps the text since a mark, so that the text of a bad event can be replaced.
#pragma once

#include <algorithm>
#include <cstring>
#include <stepprof/detail/base/text.hpp>
#include <vector>

#include "read/find/input.hpp"

namespace stepprof::detail::command {

// NOLINTBEGIN(readability-identifier-naming): RapidJSON chooses these names.
class JsonStream {
 public:
  using Ch = char;

  // The stream ends after about `most_bytes`. It starts with a mark.
  JsonStream(Input& input, std::size_t most_bytes) : input_(input), bytes_left_(most_bytes) {
    read_block();
    if (starts_with(ahead(), "\xEF\xBB\xBF")) at_ += 3;
    mark_ = at_;
  }

  // Returns the unread text that is in memory.
  std::string_view ahead() const { return {at_, static_cast<std::size_t>(end_ - at_)}; }
  bool is_at_end() const { return at_ == end_; }

  // True if ahead() reaches to the end of the file.
  bool has_read_all() const { return bytes_left_ == 0; }

  // After a trailing comma, RapidJSON reports the end of an object before it has taken the closing brace.
  void mark_end_of_object() { mark_ = at_ + (Peek() == '}' ? 1 : 0); }

  // Returns the text from the mark to well past the position. It is empty if there is no mark, or one too far back.
  std::string_view text_from_mark() {
    while (mark_ != nullptr && ahead().size() < kLookAhead && read_block()) continue;
    return mark_ != nullptr ? std::string_view(mark_, static_cast<std::size_t>(end_ - mark_)) : std::string_view();
  }

  // Replaces the first `size` bytes of text_from_mark(), moves to the start of the replacement, and removes the mark.
  void replace(std::size_t size, std::string_view replacement) {
    // The text before the mark is no longer needed, so the replacement usually fits without moving what follows.
    const auto room = static_cast<std::size_t>(mark_ - buffer_.data()) + size;
    const std::size_t missing = replacement.size() - std::min(room, replacement.size());
    const std::ptrdiff_t filled = end_ - buffer_.data();
    buffer_.insert(buffer_.begin(), missing, ' ');
    buffer_offset_ -= missing;
    end_ = buffer_.data() + filled + missing;
    at_ = buffer_.data() + room + missing - replacement.size();
    replacement.copy(at_, replacement.size());
    mark_ = nullptr;
  }

  // A zero byte stops the parser, as the end of the stream does.
  char Peek() const { return *at_; }
  char Take() {
    const char taken = *at_;
    if (at_ != end_ && ++at_ == end_) read_block();
    return taken;
  }
  std::size_t Tell() const { return buffer_offset_ + static_cast<std::size_t>(at_ - buffer_.data()); }

  // RapidJSON calls these only when it parses in place.
  static char* PutBegin() { return nullptr; }
  static void Put(char) {}
  static std::size_t PutEnd(char*) { return 0; }

 private:
  static constexpr std::size_t kBlockBytes = kMebibyte / 16;
  static constexpr std::size_t kLookAhead = kMebibyte / 4;
  static constexpr std::ptrdiff_t kMostMarkedBytes = 16 * kMebibyte;

  // Drops the text that is no longer needed, and appends a block. Returns false at the end of the file.
  __attribute__((noinline)) bool read_block() {
    if (bytes_left_ == 0) return false;
    if (mark_ != nullptr && end_ - mark_ > kMostMarkedBytes) mark_ = nullptr;
    const char* first_kept = mark_ != nullptr ? mark_ : at_;
    const auto kept = static_cast<std::size_t>(end_ - first_kept);
    const std::ptrdiff_t position = at_ - first_kept;
    buffer_offset_ += static_cast<std::size_t>(first_kept - buffer_.data());
    if (first_kept != buffer_.data()) std::memmove(buffer_.data(), first_kept, kept);
    buffer_.resize(std::max(buffer_.size(), kept + kBlockBytes + 1));
    if (mark_ != nullptr) mark_ = buffer_.data();
    at_ = buffer_.data() + position;
    char* block = buffer_.data() + kept;
    const std::size_t size = input_.read(block, kBlockBytes);
    bytes_left_ = size < kBlockBytes ? 0 : bytes_left_ - std::min(bytes_left_, size);
    end_ = block + size;
    // Kineto leaves tabs and line ends in names unescaped, which JSON forbids. A space is valid wherever they are.
    std::transform(block, end_, block,
                   [](char c) { return c != '\0' && static_cast<unsigned char>(c) < ' ' ? ' ' : c; });
    *end_ = '\0';
    return size > 0;
  }

  Input& input_;
  std::size_t bytes_left_;
  std::vector<char> buffer_ = std::vector<char>(1);
  std::size_t buffer_offset_ = 0;  // The offset in the file of the buffer's first byte.
  char* mark_ = nullptr;
  char* at_ = buffer_.data();
  char* end_ = buffer_.data();
};
// NOLINTEND(readability-identifier-naming)

}  // namespace stepprof::detail::command
