// Parses one XPlane file with protobuf, the same library that XProf uses.
#pragma once

#include <xplane.pb.h>

#include "read/profile_file.hpp"

namespace stepprof::detail::command {

using tensorflow::profiler::XEvent;
using tensorflow::profiler::XEventMetadata;
using tensorflow::profiler::XLine;
using tensorflow::profiler::XPlane;
using tensorflow::profiler::XSpace;
using tensorflow::profiler::XStat;

class SpaceFile {
 public:
  // Throws BadFile.
  explicit SpaceFile(const ProfileFile& file);
  // Parses bytes that stepprof has just encoded, without checking them.
  explicit SpaceFile(const std::string& bytes);

  XSpace& space() const noexcept { return *space_; }
  // Returns the first text that was not UTF-8, or an empty text. XProf refuses such a file. In space(), the bad bytes
  // read '?'.
  const std::string& mended_text() const noexcept { return mended_text_; }

 private:
  void parse_or_explain(const ProfileFile& file);

  google::protobuf::Arena arena_;
  XSpace* space_ = google::protobuf::Arena::CreateMessage<XSpace>(&arena_);
  std::string mended_text_;
};

// Returns the host that the file names, without parsing its planes, or nothing if the file is damaged.
std::optional<std::string> peek_host_name(const ProfileFile& file);

}  // namespace stepprof::detail::command
