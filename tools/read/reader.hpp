// The interface between the input formats and the rest of the command.
//
// To add a format: implement Reader in a folder of its own, add the format to the enum in profile_file.hpp and to
// reader_of(), and let find/locate.cpp recognise its files. The inference of steps and every subcommand then work on
// it.
#pragma once

#include "read/contents.hpp"
#include "read/profile_file.hpp"

namespace stepprof::detail::command {

class Reader {
 public:
  virtual ~Reader() = default;

  // Returns what the file says about its process, without reading its events. Returns nothing, and does not throw, if
  // the file is damaged or is not in this format.
  virtual std::optional<ProfileHeader> peek(const ProfileFile& file) const = 0;

  // Reads all the events and step markers. It decides nothing about the steps. Throws BadFile.
  virtual Contents read(const ProfileFile& file) const = 0;
};

const Reader& reader_of(Format format);

inline Contents read_profile(const ProfileFile& file) { return reader_of(file.format).read(file); }

}  // namespace stepprof::detail::command
