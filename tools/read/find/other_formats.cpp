#include "read/find/other_formats.hpp"

#include "read/find/file_names.hpp"
#include "read/find/input.hpp"
#include "support/strings.hpp"

namespace stepprof::detail::command {
namespace {

bool is_nsight_report_name(std::string_view name) {
  return ends_with_any(uncompressed_name(name), {".nsys-rep", ".qdrep", ".qdstrm"});
}

}  // namespace

bool may_be_nsight_name(std::string_view name) {
  return is_nsight_report_name(name) || ends_with(uncompressed_name(name), ".sqlite");
}

std::optional<BadFile> refusal_of_nsight_file(const ProfileFile& file) try {
  // SQLite keeps the names of the first tables near the start of the file.
  const std::string head = read_whole(file, kMebibyte);
  const bool is_export = starts_with(head, "SQLite format 3") &&
                         contains_any(head, {"CUPTI_ACTIVITY_KIND_", "NVTX_EVENTS", "TARGET_INFO_", "StringIds"});
  if (!is_export && !is_nsight_report_name(file.path.filename().string())) return std::nullopt;
  return BadFile(file.path,
                 std::string(is_export ? "It is an SQLite export" : "It is a report") +
                     " of Nsight Systems, which neither stepprof nor XProf reads.",
                 "To profile the same program by its NVTX ranges, with no rebuild, run: stepprof run -- PROGRAM");
} catch (const BadFile&) {
  return std::nullopt;  // Reading the file as a profile will report the cause.
}

}  // namespace stepprof::detail::command
