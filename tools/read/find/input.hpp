// A file's bytes from start to end, with gzip undone on the way.
#pragma once

#include <zlib.h>

#include <vector>

#include "read/profile_file.hpp"

namespace stepprof::detail::command {

// Throws BadFile if `packed` bytes of the file have given more than docs/command.md allows.
void check_unpacked_size(const fs::path& path, std::uintmax_t packed, std::uintmax_t unpacked);

// zlib inflates here because libarchive's filter does not verify gzip's checksum. All of it throws BadFile.
class Input {
 public:
  explicit Input(const ProfileFile& file);
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  ~Input();

  // Fills less than `size` only at the end.
  std::size_t read(char* buffer, std::size_t size);
  // Only for a file that is not gzip.
  void skip(std::size_t size) { position_ += size; }

  bool is_gzip() const noexcept { return is_gzip_; }
  // Whether the file has ended in the middle of its compressed data.
  bool was_cut_short() const noexcept { return was_cut_short_; }

 private:
  std::size_t read_stored(void* buffer, std::size_t size);
  std::size_t inflate_into(char* buffer, std::size_t size);

  const ProfileFile& file_;
  std::shared_ptr<std::FILE> stream_;
  std::uintmax_t position_ = 0;
  bool is_gzip_ = false;

  z_stream inflater_{};
  std::vector<Bytef> packed_;
  std::uintmax_t inflated_ = 0;
  bool is_between_members_ = false;  // One gzip file may be several, end to end.
  bool was_cut_short_ = false;
};

// Stops after `most_bytes`.
std::string read_whole(const ProfileFile& file, std::size_t most_bytes = SIZE_MAX);

}  // namespace stepprof::detail::command
