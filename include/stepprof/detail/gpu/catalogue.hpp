// What records refer to by number: the names of kernels and calls, and the devices. Any thread may use it.
#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>
#include <stepprof/detail/trace/gpu_trace.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace stepprof::detail::gpu {

class Catalogue {
 public:
  std::uint32_t number_of(std::string_view name) {
    constexpr std::size_t kMaxBytes = 4 * kMebibyte;
    const std::lock_guard<std::mutex> lock(mutex_);
    auto known = numbers_.find(name);
    if (known == numbers_.end() && bytes_ > kMaxBytes) known = numbers_.find(name = "(other kernels)");
    if (known != numbers_.end()) return known->second;
    bytes_ += name.size() + 100;
    const auto number = static_cast<std::uint32_t>(names_.size());
    numbers_.emplace(names_.emplace_back(name), number);
    return number;
  }

  std::string name(std::uint32_t number) const {
    const std::lock_guard<std::mutex> lock(mutex_);
    return names_[number];
  }

  void describe(std::string source, std::vector<DeviceProperties> devices) {
    const std::lock_guard<std::mutex> lock(mutex_);
    source_ = std::move(source);
    devices_ = std::move(devices);
  }

  std::string source() const {
    const std::lock_guard<std::mutex> lock(mutex_);
    return source_;
  }

  DeviceProperties device(std::uint32_t id) const {
    const std::lock_guard<std::mutex> lock(mutex_);
    return id < devices_.size() ? devices_[id] : DeviceProperties{};
  }

 private:
  mutable std::mutex mutex_;
  std::deque<std::string> names_;
  std::map<std::string_view, std::uint32_t> numbers_;
  std::size_t bytes_ = 0;
  std::string source_;
  std::vector<DeviceProperties> devices_;
};

}  // namespace stepprof::detail::gpu
