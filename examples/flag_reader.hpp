// Walks an example's command line, where a value follows its flag after a space or an equals sign.
#pragma once

#include <charconv>
#include <stdexcept>
#include <string>
#include <vector>

namespace examples {

// Throws std::invalid_argument.
class FlagReader {
 public:
  explicit FlagReader(const std::vector<std::string>& words) : words_(words) {}

  // False at the end.
  bool next() {
    if (unread_ == words_.size()) return false;
    word_ = words_[unread_++];
    flag_ = word_.substr(0, word_.find('='));
    return true;
  }

  bool is(const char* flag) const { return flag_ == flag; }
  bool has_equals_sign() const { return word_ != flag_; }

  std::string text() {
    if (has_equals_sign()) return word_.substr(flag_.size() + 1);
    if (unread_ == words_.size()) throw std::invalid_argument(flag_ + " needs a value");
    return words_[unread_++];
  }

  int number(int least, int most) {
    const std::string digits = text();
    const char* const end = digits.data() + digits.size();
    int read = least - 1;
    if (std::from_chars(digits.data(), end, read).ptr == end && read >= least && read <= most) return read;
    throw std::invalid_argument(flag_ + " needs a whole number from " + std::to_string(least) + " to " +
                                std::to_string(most) + ", not \"" + digits + '"');
  }

  [[noreturn]] void refuse() const { throw std::invalid_argument("unknown argument \"" + word_ + '"'); }

 private:
  const std::vector<std::string>& words_;
  std::size_t unread_ = 0;
  std::string word_;
  std::string flag_;
};

}  // namespace examples
