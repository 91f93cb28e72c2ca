// One session's messages. A finding is printed once, and is kept for the banners of later saves.
#pragma once

#include <cstdio>
#include <mutex>
#include <stepprof/detail/analysis/model/finding.hpp>
#include <stepprof/detail/recorder/collect/messages.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

class Notices {
 public:
  // `prefix` names the rank, if there are several.
  explicit Notices(String prefix, void (*write)(std::string_view line) = say)
      : prefix_(std::move(prefix)), write_(write) {}

  const String& prefix() const noexcept { return prefix_; }

  void tell(const String& line) const { write_(prefix_ + line); }

  void report(const Finding& finding) {
    constexpr std::size_t kMaxKept = 50;
    Finding kept = finding;
    kept.message.insert(0, prefix_);
    {
      const std::lock_guard<std::mutex> lock(mutex_);
      const auto is_same = [&kept](const Finding& other) { return other.message == kept.message; };
      if (kept_.size() == kMaxKept || std::any_of(kept_.begin(), kept_.end(), is_same)) return;
      kept_.push_back(kept);
    }
    tell(finding.message);
  }

  Findings reported() const {
    const std::lock_guard<std::mutex> lock(mutex_);
    return kept_;
  }

 private:
  const String prefix_;
  void (*write_)(std::string_view line);
  mutable std::mutex mutex_;
  Findings kept_;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
