// What start() takes, and what start() and stop() return.
#pragma once

#include <stepprof/detail/base/types.hpp>
#include <stepprof/detail/front/setting_table.hpp>
#include <string>
#include <vector>

namespace stepprof {
inline namespace STEPPROF_DETAIL_ABI {

/// A field for each row of setting_table.hpp. Its variable, STEPPROF_ and its name in capitals, wins over it.
struct Options {
#define STEPPROF_DETAIL_FIELD(Type, name, unset) Type name{unset};  // NOLINT(bugprone-macro-parentheses)
  STEPPROF_DETAIL_SETTINGS(STEPPROF_DETAIL_FIELD)
#undef STEPPROF_DETAIL_FIELD
};

struct Result {
  std::string error;               ///< The cause and the remedy. Empty on success.
  std::vector<std::string> files;  ///< From stop(): the profiles written since the start.

  [[nodiscard]] bool ok() const noexcept { return error.empty(); }
};

}  // namespace STEPPROF_DETAIL_ABI
}  // namespace stepprof
