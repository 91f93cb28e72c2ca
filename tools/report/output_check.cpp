#include "report/output_check.hpp"

#include "read/find/file_names.hpp"
#include "support/output.hpp"
#include "support/strings.hpp"

namespace stepprof::detail::command {

void refuse_to_replace_an_input(const fs::path& output, const Located& found, const char* example) {
  std::vector<fs::path> inputs = found.archives;
  for (const ProfileFile& file : found.summaries) inputs.push_back(file.path);
  for (const Run& run : found.runs) {
    for (const ProfileFile& file : run.files) inputs.push_back(file.path);
  }
  const auto is_output = [real = resolved(output)](const fs::path& input) { return resolved(input) == real; };
  const bool is_profile =
      ends_with_any(uncompressed_name(output.filename().string()), {".xplane.pb", ".pt.trace.json"}) ||
      std::any_of(inputs.begin(), inputs.end(), is_output);
  if (output.empty() || is_profile) {
    throw Failure("-o " + in_quotes(output.string(), 400) + (is_profile ? " names a profile" : " is empty") +
                  ". Give it a name such as " + example + '.');
  }
}

}  // namespace stepprof::detail::command
