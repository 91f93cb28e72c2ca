// Everything that stepprof says on stderr. A failure is said once, and is kept for the banners of later saves.
#pragma once

#include <algorithm>
#include <mutex>
#include <stepprof/detail/os/failure.hpp>
#include <stepprof/detail/os/process.hpp>
#include <stepprof/detail/trace/text.hpp>
#include <string>
#include <vector>

namespace stepprof::detail {

inline void say(std::string_view line) { os::write_to_stderr("stepprof: " + printable(line) + '\n'); }

class Notices {
 public:
  // `prefix` names the rank, if there are several.
  explicit Notices(std::string prefix) : prefix_(std::move(prefix)) {}

  const std::string& prefix() const noexcept { return prefix_; }

  void tell(const std::string& line) const { say(prefix_ + line); }

  void report(const std::string& failure) {
    constexpr std::size_t kMaxKept = 50;
    {
      const std::lock_guard<std::mutex> lock(mutex_);
      if (kept_.size() == kMaxKept || std::find(kept_.begin(), kept_.end(), prefix_ + failure) != kept_.end()) return;
      kept_.push_back(prefix_ + failure);
    }
    tell(failure);
  }

  std::vector<std::string> reported() const {
    const std::lock_guard<std::mutex> lock(mutex_);
    return kept_;
  }

 private:
  const std::string prefix_;
  mutable std::mutex mutex_;
  std::vector<std::string> kept_;
};

}  // namespace stepprof::detail
