// One file, parsed by the same library that the viewer parses it with.
#pragma once

#include <xplane.pb.h>

#include <optional>

#include "support/console.hpp"

namespace stepprof::detail::command {

using tensorflow::profiler::XEvent;
using tensorflow::profiler::XEventMetadata;
using tensorflow::profiler::XLine;
using tensorflow::profiler::XPlane;
using tensorflow::profiler::XSpace;
using tensorflow::profiler::XStat;

// Why one file cannot be used. Its neighbours still can.
class BadFile : public Failure {
 public:
  enum class Reason : std::uint8_t { kDamaged, kNewerFormat };

  BadFile(const fs::path& path, const std::string& why, const std::string& fix, Reason kind = Reason::kDamaged)
      : Failure(path.string() + ": " + why + ' ' + fix), cause(why), remedy(fix), reason(kind) {}

  std::string cause;
  std::string remedy;
  Reason reason;
};

class SpaceFile {
 public:
  // Throws BadFile.
  explicit SpaceFile(const fs::path& path);

  XSpace& space() const noexcept { return *space_; }
  // The first text that was not UTF-8, or empty. The viewer refuses such a file; in space(), bad bytes read '?'.
  const std::string& mended_text() const noexcept { return mended_text_; }

 private:
  void parse_or_explain(const fs::path& path);

  google::protobuf::Arena arena_;
  XSpace* space_;
  std::string mended_text_;
};

// The host that the file names, read without parsing its planes. Nothing if the file is damaged.
std::optional<std::string> peek_host_name(const fs::path& path);

}  // namespace stepprof::detail::command
