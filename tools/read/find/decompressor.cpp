#include "read/find/decompressor.hpp"

#include <zlib.h>

namespace stepprof::detail::command {
namespace {

constexpr std::string_view kGzipMagic = "\x1F\x8B";

// zlib reads gzip, because libarchive's filter does not verify the checksum.
class GzipDecompressor : public Decompressor {
 public:
  GzipDecompressor(fs::path path, ByteSource source) : path_(std::move(path)), source_(std::move(source)) {
    constexpr int kGzipWindow = 16 + MAX_WBITS;
    format_ = "gzip";
    if (inflateInit2(&inflater_, kGzipWindow) != Z_OK) throw std::bad_alloc();
  }
  GzipDecompressor(const GzipDecompressor&) = delete;
  GzipDecompressor& operator=(const GzipDecompressor&) = delete;
  ~GzipDecompressor() override { inflateEnd(&inflater_); }

  std::size_t read(char* buffer, std::size_t size) override {
    inflater_.next_out = reinterpret_cast<Bytef*>(buffer);
    inflater_.avail_out = static_cast<uInt>(size);
    while (inflater_.avail_out > 0) {
      if (inflater_.avail_in == 0) {
        inflater_.next_in = reinterpret_cast<Bytef*>(packed_.data());
        inflater_.avail_in = static_cast<uInt>(source_(packed_.data(), packed_.size()));
      }
      // Like gunzip, this takes whatever follows the last member for padding.
      if (is_between_members_ && (inflater_.avail_in == 0 || *inflater_.next_in != kGzipMagic[0])) break;
      const int status = inflate(&inflater_, Z_NO_FLUSH);
      is_between_members_ = status == Z_STREAM_END;
      was_cut_short_ = status == Z_BUF_ERROR;
      if (was_cut_short_) break;
      if (is_between_members_) {
        inflateReset(&inflater_);
      } else if (status != Z_OK) {
        const std::string why = inflater_.msg != nullptr ? inflater_.msg : zError(status);
        throw BadFile(path_, "Its gzip data is damaged: " + why + '.', kCopyAgain);
      }
    }
    return size - inflater_.avail_out;
  }

 private:
  fs::path path_;
  ByteSource source_;
  z_stream inflater_{};
  std::vector<char> packed_ = std::vector<char>(std::size_t{32} * 1024);
  bool is_between_members_ = false;  // A gzip file may consist of several members, end to end.
};

class LibarchiveDecompressor : public Decompressor {
 public:
  LibarchiveDecompressor(fs::path path, ByteSource source) : path_(std::move(path)) {
    archive_read_support_filter_all(handle_.get());
    archive_read_support_format_raw(handle_.get());
    archive_entry* entry = nullptr;
    // Opening decompresses the first block. If that fails, libarchive no longer says which format it was.
    format_ = "compressed";
    if (handle_.open(std::move(source)) != ARCHIVE_OK ||
        archive_read_next_header(handle_.get(), &entry) != ARCHIVE_OK) {
      end_with_error();
      return;
    }
    format_ = archive_filter_name(handle_.get(), 0);
  }

  bool is_compressed() const { return format_ != "none"; }

  std::size_t read(char* buffer, std::size_t size) override {
    if (was_cut_short_) return 0;
    const la_ssize_t got = archive_read_data(handle_.get(), buffer, size);
    if (got >= 0) return static_cast<std::size_t>(got);
    end_with_error();
    return 0;
  }

 private:
  void end_with_error() {
    const std::string why = handle_.error();
    was_cut_short_ = handle_.has_read_past_end();
    if (!was_cut_short_) throw BadFile(path_, "Its " + format_ + " data cannot be unpacked: " + why + '.', kCopyAgain);
  }

  fs::path path_;
  ArchiveHandle handle_;
};

}  // namespace

std::unique_ptr<Decompressor> open_decompressor(const fs::path& path, std::string_view head, ByteSource source) {
  if (head.empty()) return nullptr;
  if (head == kGzipMagic) return std::make_unique<GzipDecompressor>(path, std::move(source));
  auto other = std::make_unique<LibarchiveDecompressor>(path, std::move(source));
  return other->is_compressed() ? std::move(other) : nullptr;
}

}  // namespace stepprof::detail::command
