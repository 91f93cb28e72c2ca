#include "repair/repair.hpp"

#include "read/find/copies.hpp"
#include "repair/destination.hpp"
#include "repair/file_repair.hpp"

namespace stepprof::detail::command {

int repair(const RepairCall& call) {
  if (call.steps) parse_range(*call.steps);
  if (call.output.empty()) throw Failure("-o is empty. Give it a new folder.");
  const Located found = locate_some(call.path);
  Destination destination(call.output, call.path, found);
  std::size_t written = 0;
  std::size_t failed = 0;
  for (const Run& run : found.runs) {
    RunBanners run_banners(run);
    CopyFinder copies;
    for (const ProfileFile& file : run.files) {
      run_banners.begin_file(file);
      if (copies.skips(file)) continue;
      try {
        const Repaired repaired = repair_file(file, call, run_banners);
        const fs::path& target = destination.write(file, repaired.bytes);
        print(printable(file.path.string()) + '\n' + repaired.log + "  written to    " + printable(target.string()) +
              '\n');
        ++written;
      } catch (const BadFile& bad) {
        warn(bad.what());
        ++failed;
      }
    }
  }
  if (written == 0) return kCannotRun;
  print("Open with: " + printable("xprof --logdir " + shell_word(call.output)) + '\n');
  return failed > 0 ? kFoundFault : kSuccess;
}

}  // namespace stepprof::detail::command
