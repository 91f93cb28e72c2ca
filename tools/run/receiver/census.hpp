// The first few names of ranges and how often each started, to help a user whose name matched nothing.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>
#include <stepprof/detail/base/figures.hpp>
#include <string>
#include <utility>
#include <vector>

#include "run/receiver/texts.hpp"

namespace stepprof::detail::run {

class Census {
 public:
  void count(std::string_view stem, bool is_from_library) noexcept {
    for (Entry& entry : entries_[is_from_library ? 1 : 0]) {
      const KeptText* name = entry.name.load(std::memory_order_acquire);
      if (name == nullptr) {
        const KeptText* own = KeptText::of(stem);
        if (entry.name.compare_exchange_strong(name, own, std::memory_order_acq_rel)) name = own;
      }
      if (name == nullptr || name->view() != stem) continue;
      entry.starts.fetch_add(1, std::memory_order_relaxed);
      return;
    }
  }

  bool has_libraries() const noexcept { return entries_[1][0].name.load() != nullptr; }

  std::string text() const {
    std::string list = list_of(entries_[0], 1, {});
    if (has_libraries()) add_item(list, "of libraries, " + list_of(entries_[1], 1, {}), "; ");
    return list;
  }

  // Returns a list of the program's other ranges that have repeated, or empty text.
  std::string rivals_of(std::string_view stem) const { return list_of(entries_[0], 2, stem); }

 private:
  struct Entry {
    std::atomic<const KeptText*> name{nullptr};
    std::atomic<std::int64_t> starts{0};
  };
  using Entries = std::array<Entry, 64>;

  // Lists the names with the most frequent first.
  static std::string list_of(const Entries& entries, std::int64_t least_starts,
                             std::optional<std::string_view> except) {
    constexpr std::size_t kMaxListed = 8;
    std::vector<std::pair<std::int64_t, std::string_view>> seen;
    for (const Entry& entry : entries) {
      const KeptText* name = entry.name.load();
      if (name == nullptr || entry.starts.load() < least_starts || name->view() == except) continue;
      seen.emplace_back(-entry.starts.load(), name->view());
    }
    std::sort(seen.begin(), seen.end());
    std::string list;
    for (std::size_t i = 0; i < std::min(seen.size(), kMaxListed); ++i) {
      add_item(list, in_quotes(seen[i].second) + " (" + std::to_string(-seen[i].first) + "x)");
    }
    return seen.size() > kMaxListed ? list + " and more" : list;
  }

  // The program's ranges and the libraries' are kept apart, because a framework's hundreds of operators would crowd out
  // the program's.
  Entries entries_[2];
};

}  // namespace stepprof::detail::run
