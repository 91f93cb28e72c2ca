// Files and folders. Paths use '/'; a failure is an errno value, and 0 is success.
#pragma once

#if defined(_WIN32)
#include <stepprof/detail/os/windows/files.hpp>
#else
#include <stepprof/detail/os/posix/files.hpp>
#endif

#include <cerrno>
#include <cstring>
#include <optional>
#include <string_view>

namespace stepprof::detail::os {
inline namespace STEPPROF_DETAIL_BACKEND {

inline String error_text(int error) {
#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 32
  // strerror() calls malloc to translate the text, if the program has set a locale.
  const char* text = ::strerrordesc_np(error);
  return text != nullptr ? text : "error " + decimal(error);
#else
  return std::strerror(error);
#endif
}

inline bool means_full(int error) noexcept {
#if defined(EDQUOT)
  if (error == EDQUOT) return true;
#endif
  return error == ENOSPC || error == EFBIG;
}

// A file that is being written. It remembers its first failure, so a writer need only check close().
class NewFile {
 public:
  explicit NewFile(const String& path, OpenMode mode = OpenMode::kCreate)
      : descriptor_(open_to_write(path, mode)), error_(descriptor_ < 0 ? errno : 0) {}
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;
  ~NewFile() { close(); }

  void write_at(std::uint64_t offset, std::string_view bytes) noexcept {
    while (error_ == 0 && !bytes.empty()) {
      const std::ptrdiff_t written = write_some(descriptor_, offset, bytes);
      if (written > 0) {
        bytes.remove_prefix(static_cast<std::size_t>(written));
        offset += static_cast<std::uint64_t>(written);
      } else if (written == 0 || errno != EINTR) {
        error_ = written == 0 ? EIO : errno;
      }
    }
  }

  int close() noexcept {
    // Network file systems may report a full disk only when the file is closed.
    if (descriptor_ >= 0 && close_file(descriptor_) != 0 && error_ == 0) error_ = errno;
    descriptor_ = -1;
    return error_;
  }

 private:
  int descriptor_;
  int error_;
};

// Returns EEXIST if the file exists. If several processes race, exactly one succeeds.
inline int create_file(const String& path, std::string_view content = {}) {
  NewFile file(path);
  file.write_at(0, content);
  return file.close();
}

// Returns the first 4 KiB of the file, or nothing if it cannot be read.
inline std::optional<String> read_small_file(const String& path) {
  char bytes[4096];
  const std::ptrdiff_t size = read_start(path.c_str(), bytes, sizeof(bytes));
  if (size < 0) return std::nullopt;
  return String(bytes, static_cast<std::size_t>(size));
}

inline int make_folders(const String& path) {
  if (const int error = check_folder(path); error != ENOENT) return error;
  const std::size_t slash = path.rfind('/');
  if (slash != String::npos && slash > 0) {
    if (const int error = make_folders(path.substr(0, slash))) return error;
  }
  const int error = make_folder(path);
  return error == EEXIST ? 0 : error;
}

// Writes a draft with fill(NewFile&) and renames it, so readers see either the old file or the complete new one.
template <class Fill>
int replace_file(const String& path, Fill fill) {
  // XProf takes any name that contains ".xplane.pb" for a profile, so the draft's name loses its extension.
  const String draft = path.substr(0, path.rfind('.')) + ".partial";
  remove_file(draft);
  NewFile file(draft);
  int error = fill(file);
  if (const int closing = file.close()) error = closing;
  if (error == 0) error = rename_file(draft, path);
  if (error != 0) remove_file(draft);
  return error;
}

inline int replace_small_file(const String& path, std::string_view content) {
  return replace_file(path, [content](NewFile& file) {
    file.write_at(0, content);
    return 0;
  });
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
