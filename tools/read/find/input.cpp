#include "read/find/input.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <stepprof/detail/base/figures.hpp>
#include <stepprof/detail/os/files.hpp>

#include "read/find/decompressor.hpp"

namespace stepprof::detail::command {
namespace {

constexpr std::uintmax_t kMostUnpackedBytes = std::uintmax_t{8} * 1024 * kMebibyte;
constexpr const char* kUnpackItYourself = "If you trust it, unpack it yourself, and give stepprof the result.";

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

ProfileFile file_on_disk(const fs::path& path) {
  ProfileFile file;
  file.path = path;
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return file;
  file.bytes = static_cast<std::uintmax_t>(status.st_size);
  file.written_ns = status.st_mtim.tv_sec * kSecond + status.st_mtim.tv_nsec;
  return file;
}

void check_unpacked_size(const fs::path& path, std::uintmax_t packed, std::uintmax_t unpacked) {
  // Real traces shrink about twentyfold, so the ratio exposes a decompression bomb long before its size does.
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
  const std::string_view head(magic, read_stored(magic, sizeof magic));
  position_ = 0;
  decompressor_ =
      open_decompressor(file.path, head, [this](char* buffer, std::size_t size) { return read_stored(buffer, size); });
  if (!decompressor_) position_ = 0;
}

Input::~Input() = default;

const std::string& Input::compression() const { return decompressor_->format(); }

bool Input::was_cut_short() const noexcept { return decompressor_ && decompressor_->was_cut_short(); }

std::size_t Input::read(char* buffer, std::size_t size) {
  show_progress("reading " + fixed(100 * ratio(position_, file_.bytes), 0) + "% of " + file_.path.filename().string());
  if (!decompressor_) return read_stored(buffer, size);
  const std::size_t filled = decompressor_->read(buffer, size);
  unpacked_ += filled;
  check_unpacked_size(file_.path, position_, unpacked_);
  // Compressed files state no usable size. An estimate from the ratio so far saves the minute that reaching the limit
  // would take.
  const double expected_bytes = ratio(unpacked_, position_) * static_cast<double>(file_.bytes);
  if (unpacked_ > 128 * kMebibyte && expected_bytes > 2 * static_cast<double>(kMostUnpackedBytes)) {
    throw BadFile(
        file_.path,
        "It would unpack to about " + fixed(expected_bytes / 1024 / kMebibyte, 0) + " GiB, past the limit of 8 GiB.",
        kUnpackItYourself);
  }
  return filled;
}

std::size_t Input::read_stored(char* buffer, std::size_t size) {
  const std::size_t wanted = std::min<std::uintmax_t>(size, file_.bytes - std::min(position_, file_.bytes));
  const ssize_t got = ::pread(fileno(stream_.get()), buffer, wanted, static_cast<off_t>(file_.unpacked_at + position_));
  if (got < 0) {
    throw BadFile(file_.path, "Reading it failed: " + os::error_text(errno) + '.',
                  "Check the disk, and copy it again.");
  }
  position_ += static_cast<std::size_t>(got);
  return static_cast<std::size_t>(got);
}

std::string read_whole(const ProfileFile& file, std::size_t most_bytes) {
  Input input(file);
  std::string bytes;
  for (bool is_at_end = false; !is_at_end && bytes.size() < most_bytes;) {
    const std::size_t filled = bytes.size();
    const std::size_t wanted = std::min(kMebibyte / 16, most_bytes - filled);
    bytes.resize(filled + wanted);
    bytes.resize(filled + input.read(bytes.data() + filled, wanted));
    is_at_end = bytes.size() < filled + wanted;
  }
  return bytes;
}

}  // namespace stepprof::detail::command
