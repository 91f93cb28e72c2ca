#include "read/find/input.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <stepprof/detail/base/figures.hpp>
#include <stepprof/detail/os/files.hpp>

namespace stepprof::detail::command {
namespace {

constexpr std::uintmax_t kMostUnpackedBytes = std::uintmax_t{8} * 1024 * kMebibyte;
constexpr const char* kUnpackItYourself = "If you trust it, unpack it yourself, and give stepprof the result.";
constexpr std::string_view kGzipMagic = "\x1F\x8B";

std::shared_ptr<std::FILE> open_plain_file(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) {
    throw BadFile(path, "It cannot be opened: " + error.message() + '.', "Restore the file, or delete the link.");
  }
  if (!fs::is_regular_file(status)) throw BadFile(path, "It is not a plain file.", "Save the profile to a file first.");
  std::FILE* stream = std::fopen(path.c_str(), "rb");
  if (stream == nullptr) {
    throw BadFile(path, "It cannot be opened: " + os::error_text(errno) + '.', "Run: chmod +r " + shell_word(path));
  }
  return {stream, std::fclose};
}

}  // namespace

void check_unpacked_size(const fs::path& path, std::uintmax_t packed, std::uintmax_t unpacked) {
  // Real traces shrink about twentyfold. The ratio exposes a file made to exhaust the machine long before its size.
  constexpr std::uintmax_t kMostRatio = 500;
  constexpr std::uintmax_t kAlwaysAllowed = 64 * kMebibyte;
  if (unpacked > kMostUnpackedBytes)
    throw BadFile(path, "It unpacks to more than the limit of 8 GiB.", kUnpackItYourself);
  if (unpacked > kAlwaysAllowed && unpacked / kMostRatio > packed) {
    throw BadFile(path, "It unpacks to more than the limit of 500 times its size.", kUnpackItYourself);
  }
}

Input::Input(const ProfileFile& file)
    : file_(file), stream_(file.unpacked ? file.unpacked : open_plain_file(file.path)) {
  char magic[2] = {};
  is_gzip_ = std::string_view(magic, read_stored(magic, sizeof magic)) == kGzipMagic;
  position_ = 0;
  if (!is_gzip_) return;
  constexpr int kGzipWindow = 16 + MAX_WBITS;
  packed_.resize(std::size_t{32} * 1024);
  if (inflateInit2(&inflater_, kGzipWindow) != Z_OK) throw std::bad_alloc();
}

Input::~Input() {
  if (is_gzip_) inflateEnd(&inflater_);
}

std::size_t Input::read(char* buffer, std::size_t size) {
  show_progress("reading " + fixed(100 * ratio(position_, file_.bytes), 0) + "% of " + file_.path.filename().string());
  return is_gzip_ ? inflate_into(buffer, size) : read_stored(buffer, size);
}

std::size_t Input::read_stored(void* buffer, std::size_t size) {
  const std::size_t wanted = std::min<std::uintmax_t>(size, file_.bytes - std::min(position_, file_.bytes));
  const ssize_t got = ::pread(fileno(stream_.get()), buffer, wanted, static_cast<off_t>(file_.unpacked_at + position_));
  if (got < 0) {
    throw BadFile(file_.path, "Reading it failed: " + os::error_text(errno) + '.',
                  "Check the disk, and copy it again.");
  }
  position_ += static_cast<std::size_t>(got);
  return static_cast<std::size_t>(got);
}

std::size_t Input::inflate_into(char* buffer, std::size_t size) {
  inflater_.next_out = reinterpret_cast<Bytef*>(buffer);
  inflater_.avail_out = static_cast<uInt>(size);
  while (inflater_.avail_out > 0) {
    if (inflater_.avail_in == 0) {
      inflater_.next_in = packed_.data();
      inflater_.avail_in = static_cast<uInt>(read_stored(packed_.data(), packed_.size()));
    }
    // As for gunzip, whatever follows the last member is padding.
    if (is_between_members_ && (inflater_.avail_in == 0 || *inflater_.next_in != kGzipMagic[0])) break;
    const int status = inflate(&inflater_, Z_NO_FLUSH);
    is_between_members_ = status == Z_STREAM_END;
    was_cut_short_ = status == Z_BUF_ERROR;
    if (was_cut_short_) break;
    if (is_between_members_) {
      inflateReset(&inflater_);
    } else if (status != Z_OK) {
      const std::string why = inflater_.msg != nullptr ? inflater_.msg : zError(status);
      throw BadFile(file_.path, "Its gzip data is damaged: " + why + '.', kCopyAgain);
    }
  }
  const std::size_t filled = size - inflater_.avail_out;
  inflated_ += filled;
  check_unpacked_size(file_.path, position_, inflated_);
  // gzip states no usable size. The rate so far spares the minute that it would take to reach the limit.
  const double expected_bytes = ratio(inflated_, position_) * static_cast<double>(file_.bytes);
  if (inflated_ > 128 * kMebibyte && expected_bytes > 2 * static_cast<double>(kMostUnpackedBytes)) {
    throw BadFile(
        file_.path,
        "It would unpack to about " + fixed(expected_bytes / 1024 / kMebibyte, 0) + " GiB, past the limit of 8 GiB.",
        kUnpackItYourself);
  }
  return filled;
}

std::string read_whole(const ProfileFile& file, std::size_t most_bytes) {
  Input input(file);
  std::string bytes;
  for (bool is_at_end = false; !is_at_end && bytes.size() < most_bytes;) {
    const std::size_t filled = bytes.size();
    const std::size_t wanted = std::min(kMebibyte, most_bytes - filled);
    bytes.resize(filled + wanted);
    bytes.resize(filled + input.read(bytes.data() + filled, wanted));
    is_at_end = bytes.size() < filled + wanted;
  }
  return bytes;
}

}  // namespace stepprof::detail::command
