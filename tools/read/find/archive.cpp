#include "read/find/archive.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <unistd.h>

#include <cerrno>
#include <clocale>
#include <cstdlib>
#include <stepprof/detail/os/files.hpp>

#include "read/find/input.hpp"
#include "support/strings.hpp"

namespace stepprof::detail::command {
namespace {

// libarchive gives names in the thread's locale, and has none for a name that the C locale cannot spell.
class Utf8Locale {
 public:
  Utf8Locale() : utf8_(newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr)), before_(uselocale(utf8_)) {}
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale() {
    uselocale(before_);
    if (utf8_ != nullptr) freelocale(utf8_);
  }

 private:
  locale_t utf8_;
  locale_t before_;
};

class Unpacker {
 public:
  explicit Unpacker(const ProfileFile& file) : file_(file), input_(file) {
    archive_read_support_format_zip(reader_.get());
    archive_read_support_format_tar(reader_.get());
    archive_read_support_filter_bzip2(reader_.get());
    archive_read_support_filter_xz(reader_.get());
    archive_read_support_filter_zstd(reader_.get());
    check(input_.is_gzip() ? archive_read_open(reader_.get(), this, nullptr, next_block, nullptr)
                           : archive_read_open_filename(reader_.get(), file.path.c_str(), kBlockBytes));
  }

  std::vector<ProfileFile> take(const std::function<bool(const fs::path&)>& is_wanted) {
    std::vector<ProfileFile> members;
    archive_entry* entry = nullptr;
    while (check(archive_read_next_header(reader_.get(), &entry)) != ARCHIVE_EOF) {
      const char* stored_name = archive_entry_pathname(entry);
      const fs::path name = fs::path(replaced(stored_name != nullptr ? stored_name : "", "\\", "/")).relative_path();
      const bool has_bytes = archive_entry_filetype(entry) == AE_IFREG && archive_entry_hardlink(entry) == nullptr;
      const bool is_taken = has_bytes && is_wanted(name.lexically_normal());
      // To pass over a member of a compressed tar is to unpack it.
      const bool is_unpacked = is_taken || input_.is_gzip() || archive_filter_count(reader_.get()) > 1;
      declared_ += is_unpacked ? static_cast<std::uintmax_t>(archive_entry_size(entry)) : 0;
      check_unpacked_size(file_.path, file_.bytes, declared_);
      if (!is_taken) continue;
      members.push_back(copy_member());
      members.back().path = file_.path / name.lexically_normal();
      members.back().written_ns = archive_entry_mtime(entry) * kSecond;
    }
    // gzip's checksum comes after the end of the tar.
    while (input_.is_gzip() && input_.read(block_.data(), block_.size()) > 0) continue;
    if (input_.was_cut_short()) check(ARCHIVE_FATAL);
    return members;
  }

 private:
  static constexpr std::size_t kBlockBytes = kMebibyte / 4;

  // An exception may not pass through the library's C.
  static la_ssize_t next_block(archive*, void* unpacker, const void** block) noexcept {
    Unpacker& self = *static_cast<Unpacker*>(unpacker);
    try {
      *block = self.block_.data();
      return static_cast<la_ssize_t>(self.input_.read(self.block_.data(), self.block_.size()));
    } catch (...) {
      self.failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  // ARCHIVE_RETRY, for a bad header in a tar, would pass over members without a word.
  int check(int status) const {
    if (failure_) std::rethrow_exception(failure_);
    if (status >= ARCHIVE_OK || status == ARCHIVE_WARN) return status;
    const char* error = archive_error_string(reader_.get());
    const std::string why = input_.was_cut_short() || error == nullptr ? "it is truncated" : printable(error);
    throw BadFile(file_.path, "The archive cannot be unpacked: " + why + '.',
                  "Copy or pack it again, as a zip or tar with no password.");
  }

  ProfileFile copy_member() {
    if (!unpacked_) open_temporary_file();
    ProfileFile member;
    member.unpacked = unpacked_;
    member.unpacked_at = copied_;
    show_progress("unpacking " + file_.path.filename().string());
    while (const la_ssize_t got = archive_read_data(reader_.get(), copy_.data(), copy_.size())) {
      if (got < 0) check(ARCHIVE_FATAL);
      const auto size = static_cast<std::size_t>(got);
      copied_ += size;
      // A zip that was written as a stream declares no sizes, and any archive may declare false ones.
      check_unpacked_size(file_.path, file_.bytes, copied_);
      if (std::fwrite(copy_.data(), 1, size, unpacked_.get()) != size) fail_to_write();
    }
    if (std::fflush(unpacked_.get()) != 0) fail_to_write();
    member.bytes = copied_ - member.unpacked_at;
    return member;
  }

  void open_temporary_file() {
    std::error_code error;
    std::string name = fs::temp_directory_path(error) / "stepprof-XXXXXX";
    const int descriptor = error ? -1 : mkstemp(name.data());
    if (descriptor < 0) fail_to_write();
    ::unlink(name.c_str());
    unpacked_.reset(fdopen(descriptor, "w+b"), std::fclose);
  }

  [[noreturn]] void fail_to_write() const {
    throw Failure("cannot unpack " + file_.path.string() + " into a temporary file: " + os::error_text(errno) +
                  ". Set TMPDIR to a folder with room.");
  }

  const ProfileFile& file_;
  const Utf8Locale locale_;
  Input input_;
  std::vector<char> block_ = std::vector<char>(kBlockBytes);
  std::vector<char> copy_ = std::vector<char>(kBlockBytes);
  std::exception_ptr failure_;
  std::unique_ptr<archive, int (*)(archive*)> reader_{archive_read_new(), archive_read_free};
  std::shared_ptr<std::FILE> unpacked_;
  std::uintmax_t declared_ = 0;
  std::uintmax_t copied_ = 0;
};

}  // namespace

bool is_archive_name(std::string_view name) {
  return ends_with_any(lower_case(name), {".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz", ".tar.zst"});
}

bool is_archive(const ProfileFile& file) {
  constexpr std::size_t kTarMagicAt = 257;
  if (is_archive_name(file.path.filename().string())) return true;
  try {
    const std::string head = read_whole(file, kTarMagicAt + 5);
    return starts_with(head, "PK\3\4") || (head.size() > kTarMagicAt && head.substr(kTarMagicAt) == "ustar");
  } catch (const BadFile&) {
    return false;  // Reading it as a profile names the cause.
  }
}

std::vector<ProfileFile> unpack(const ProfileFile& archive, const std::function<bool(const fs::path&)>& is_wanted) {
  return Unpacker(archive).take(is_wanted);
}

}  // namespace stepprof::detail::command
