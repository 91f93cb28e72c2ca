// Owns one of libarchive's readers, and lets it take its bytes from a function that may throw.
#pragma once

#include <archive.h>

#include <exception>
#include <functional>
#include <memory>
#include <stepprof/detail/base/text.hpp>
#include <vector>

namespace stepprof::detail::command {

// Fills the buffer and returns the number of bytes, which is less than the size only at the end of the data.
using ByteSource = std::function<std::size_t(char* buffer, std::size_t size)>;

class ArchiveHandle {
 public:
  ArchiveHandle() = default;
  ArchiveHandle(const ArchiveHandle&) = delete;
  ArchiveHandle& operator=(const ArchiveHandle&) = delete;

  archive* get() const noexcept { return reader_.get(); }

  // Returns libarchive's status. Enable the formats and filters first.
  int open(ByteSource source) {
    source_ = std::move(source);
    return archive_read_open(get(), this, nullptr, next_block, nullptr);
  }

  // True if libarchive has asked for more bytes than the source has.
  bool has_read_past_end() const noexcept { return has_read_past_end_; }

  // Returns libarchive's message for the latest failure. If the source caused it, throws the source's exception
  // instead.
  std::string error() const {
    if (failure_) std::rethrow_exception(failure_);
    const char* message = archive_error_string(get());
    return message != nullptr ? printable(message) : "it is truncated";
  }

 private:
  // An exception must not pass through the library's C code, so it is kept for error().
  static la_ssize_t next_block(archive*, void* handle, const void** block) noexcept {
    ArchiveHandle& self = *static_cast<ArchiveHandle*>(handle);
    try {
      *block = self.block_.data();
      const std::size_t size = self.source_(self.block_.data(), self.block_.size());
      self.has_read_past_end_ = size == 0;
      return static_cast<la_ssize_t>(size);
    } catch (...) {
      self.failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  ByteSource source_;
  std::vector<char> block_ = std::vector<char>(std::size_t{32} * 1024);
  std::exception_ptr failure_;
  bool has_read_past_end_ = false;
  std::unique_ptr<archive, int (*)(archive*)> reader_{archive_read_new(), archive_read_free};
};

}  // namespace stepprof::detail::command
