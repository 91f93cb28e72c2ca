// The layout of a record: what a recording thread writes and the collector reads.
//
//   plain scope   site   begin  end
//   all others    header begin  end  body...
//
// A site's address is even and a header is odd. The body of a scope or value starts with its site, which is null for
// a run-time name; a scope's fields (payload.hpp) or a value's bits follow.
#pragma once

#include <stepprof/detail/base/types.hpp>
#include <string_view>

namespace stepprof::detail {

using Word = std::uint64_t;

inline constexpr std::size_t kMaxTextBytes = 256;

// Returns a hash of a name, which is never 0. Tables tell names apart by this alone.
STEPPROF_DETAIL_HOT constexpr std::uint64_t name_key(std::string_view name) noexcept {
  std::uint64_t key = 0xcbf29ce484222325U;
  for (std::size_t i = 0; i < name.size() && i < kMaxTextBytes; ++i)
    key = (key ^ static_cast<unsigned char>(name[i])) * 0x100000001b3U;
  return key | std::uint64_t{1} << 63U;
}

// Describes one use of a macro. Records point to sites, so a site and its text must last as long as the process.
struct Site {
  const char* name;
  std::size_t name_size;
  const char* file;
  int line;  // 0 if the site is not in the user's source.
  Kind kind;
  bool is_step;
  std::uint64_t key = name_key({name, name_size});
};

enum class RecordType : std::uint8_t { kScope, kValue, kStep, kGpu, kSample, kLoad, kAllocation, kPoolReading };

inline constexpr std::size_t kPlainScopeWords = 3;
inline constexpr std::size_t kScopeHeadWords = 4;
inline constexpr std::size_t kValueWords = 5;

STEPPROF_DETAIL_LOCAL constexpr Word record_header(RecordType type, Kind kind, std::size_t words) noexcept {
  return Word{1} | index_of(type) << 8U | index_of(kind) << 16U | Word{words} << 32U;
}

STEPPROF_DETAIL_HOT Word site_word(const Site* site) noexcept { return reinterpret_cast<std::uintptr_t>(site); }

STEPPROF_DETAIL_LOCAL inline const Site* site_from_word(Word word) noexcept {
  return reinterpret_cast<const Site*>(static_cast<std::uintptr_t>(word));
}

class RecordView {
 public:
  STEPPROF_DETAIL_LOCAL explicit RecordView(const Word* words) noexcept : words_(words) {}

  STEPPROF_DETAIL_LOCAL bool is_plain() const noexcept { return (words_[0] & 1U) == 0; }
  STEPPROF_DETAIL_LOCAL std::size_t size() const noexcept { return is_plain() ? kPlainScopeWords : words_[0] >> 32U; }
  STEPPROF_DETAIL_LOCAL RecordType type() const noexcept {
    return is_plain() ? RecordType::kScope : static_cast<RecordType>(words_[0] >> 8U & 0xffU);
  }
  STEPPROF_DETAIL_LOCAL Ticks begin() const noexcept { return words_[1]; }
  STEPPROF_DETAIL_LOCAL Ticks end() const noexcept { return words_[2]; }
  STEPPROF_DETAIL_LOCAL const Word* words() const noexcept { return words_; }

  // Only scopes and values have a site.
  STEPPROF_DETAIL_LOCAL const Site* site() const noexcept { return site_from_word(words_[is_plain() ? 0 : 3]); }
  STEPPROF_DETAIL_LOCAL Kind kind() const noexcept {
    return is_plain() ? site()->kind : static_cast<Kind>(words_[0] >> 16U & 0xffU);
  }
  STEPPROF_DETAIL_LOCAL const Word* payload() const noexcept {
    return words_ + (is_plain() ? kPlainScopeWords : kScopeHeadWords);
  }
  STEPPROF_DETAIL_LOCAL const Word* payload_end() const noexcept { return words_ + size(); }

 private:
  const Word* words_;
};

template <class Visit>
void for_each_record(const Word* at, const Word* end, Visit&& visit) {
  while (at < end) {
    const RecordView record(at);
    at += record.size();
    visit(record);
  }
}

}  // namespace stepprof::detail
