// Decompresses a stream in gzip, or in any other format that libarchive knows, such as xz, zstd, bzip2 or lz4.
#pragma once

#include "read/find/archive_handle.hpp"
#include "read/profile_file.hpp"

namespace stepprof::detail::command {

class Decompressor {
 public:
  virtual ~Decompressor() = default;

  // Fills less than `size` only at the end. Throws BadFile if the data is damaged, but not if it is merely truncated.
  virtual std::size_t read(char* buffer, std::size_t size) = 0;

  // The format's name, such as "xz".
  const std::string& format() const noexcept { return format_; }
  // True if the data has ended in the middle of a compressed stream.
  bool was_cut_short() const noexcept { return was_cut_short_; }

 protected:
  std::string format_;
  bool was_cut_short_ = false;
};

// `head` is a copy of the source's first two bytes, and `path` is for messages. Returns null if the data is not
// compressed; the source has then been read from, and must be rewound. Throws BadFile.
std::unique_ptr<Decompressor> open_decompressor(const fs::path& path, std::string_view head, ByteSource source);

}  // namespace stepprof::detail::command
