#include "summary/csv.hpp"

#include <stepprof/detail/xplane/names.hpp>

#include "support/strings.hpp"

namespace stepprof::detail::command {
namespace {

// A spreadsheet runs a cell that starts like a formula, quoted or not, unless an apostrophe comes first. Where it
// splits at semicolons it ignores our quotes, so a cell can also start after one of those.
std::string csv_text(std::string_view bytes) {
  std::string cell = "\"";
  bool at_start = true;
  for (const char c : printable(bytes)) {
    if (at_start && contains("=+-@", {&c, 1})) cell += '\'';
    if (c == '"') cell += '"';
    cell += c;
    at_start = c == ';' || (at_start && (c == ' ' || c == '"'));
  }
  return cell + '"';
}

std::string csv_millis(double nanos) { return ',' + fixed(nanos / kMillisecond, 6); }

std::string step_rows(const std::string& prefix, const Capture& capture) {
  const std::vector<StepFigures>& steps = capture.analysis.overview().steps;
  std::string rows;
  for (const StepFigures& step : steps) {
    rows += prefix + std::to_string(capture.trace.steps[step.step].label);
    rows += csv_millis(to_double(step.begin_ns - steps.front().begin_ns)) + csv_millis(to_double(step.duration_ns()));
    for (const Nanos time : step.spent.values) rows += csv_millis(to_double(time));
    rows += '\n';
  }
  return rows;
}

}  // namespace

std::string csv_header(std::string_view table) {
  if (table == "scopes") return "run,host,name,kind,other_thread,calls,total_ms,self_ms\n";
  if (table == "kernels") return "run,host,name,calls,total_ms\n";
  std::string header = "run,host,step,begin_ms,step_ms";
  for (const ActivityNames& names : kActivityNames) header += ',' + std::string(names.key) + "_ms";
  return header + '\n';
}

std::string csv_rows(std::string_view table, const std::string& run, const Capture& capture) {
  const std::string prefix = csv_text(run) + ',' + csv_text(capture.trace.host) + ',';
  if (table == "steps") return step_rows(prefix, capture);
  std::string rows;
  if (table == "scopes") {
    for (const TimeRow& row : capture.summary.scopes) {
      rows += prefix + csv_text(row.name) + ',' + lower_case(xplane::kKindNames[index_of(row.kind)]) +
              (row.on_other_thread ? ",true," : ",false,") + std::to_string(row.calls) +
              csv_millis(to_double(row.total_ns)) + csv_millis(to_double(row.self_ns)) + '\n';
    }
  } else if (capture.summary.gpu) {
    for (const TimeRow& row : capture.summary.gpu->kernels) {
      rows +=
          prefix + csv_text(row.name) + ',' + std::to_string(row.calls) + csv_millis(to_double(row.total_ns)) + '\n';
    }
  }
  return rows;
}

}  // namespace stepprof::detail::command
