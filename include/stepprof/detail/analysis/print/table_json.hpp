// A table of scopes or kernels as JSON.
#pragma once

#include <stepprof/detail/analysis/model/tables.hpp>
#include <stepprof/detail/base/json.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

inline String time_rows_json(const Vector<TimeRow>& rows) {
  return json_array(rows, [](const TimeRow& row) {
    return JsonObject()
        .text("name", row.name)
        .integer("calls", row.calls)
        .millis("total_ms", row.total_ns)
        .millis("self_ms", row.self_ns)
        .flag("other_thread", row.on_other_thread);
  });
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
