// One file, parsed by the same library that the viewer parses it with.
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
  // For what stepprof has just encoded.
  explicit SpaceFile(const std::string& bytes);

  XSpace& space() const noexcept { return *space_; }
  // The first text that was not UTF-8, or empty. The viewer refuses such a file; in space(), bad bytes read '?'.
  const std::string& mended_text() const noexcept { return mended_text_; }

 private:
  void parse_or_explain(const ProfileFile& file);

  google::protobuf::Arena arena_;
  XSpace* space_ = google::protobuf::Arena::CreateMessage<XSpace>(&arena_);
  std::string mended_text_;
};

// The host that the file names, read without parsing its planes. Nothing if the file is damaged.
std::optional<std::string> peek_host_name(const ProfileFile& file);

}  // namespace stepprof::detail::command
