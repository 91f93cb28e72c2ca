// The ranges that the command line named.
#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "run/protocol.hpp"
#include "run/receiver/range.hpp"

namespace stepprof::detail::run {

class NamedRanges {
 public:
  NamedRanges() : step_(os::environment(kStepRangeVariable)) {
    const std::string inputs = os::environment(kInputRangesVariable);
    for (std::string_view rest = inputs; !rest.empty() && inputs_.size() < kMaxInputRanges;) {
      inputs_.emplace_back(take_until(rest, kNameSeparator));
    }
  }

  // Empty if none was given.
  const std::string& step() const noexcept { return step_; }

  bool is_step(const Description& range) const noexcept {
    return step_.empty() ? !range.is_from_library() && range.name.matches("step") : range.name.matches(step_);
  }

  bool is_input(const Description& range) noexcept {
    bool is_named = false;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (!range.name.matches(inputs_[i])) continue;
      is_named = true;
      if (!was_seen_[i].load(std::memory_order_relaxed)) was_seen_[i].store(true, std::memory_order_relaxed);
    }
    return is_named;
  }

  std::vector<std::string> unseen_inputs() const {
    std::vector<std::string> unseen;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (!was_seen_[i].load(std::memory_order_relaxed)) unseen.push_back(inputs_[i]);
    }
    return unseen;
  }

 private:
  std::string step_;
  std::vector<std::string> inputs_;
  std::atomic<bool> was_seen_[kMaxInputRanges] = {};
};

}  // namespace stepprof::detail::run
