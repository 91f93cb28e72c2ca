// Files and folders. Paths use '/'; a failure is an errno value, and 0 is success.
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <optional>
#include <stepprof/detail/base.hpp>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

namespace stepprof::detail::os {

inline std::string error_text(int error) { return std::generic_category().message(error); }

// A file that did not exist before. It remembers its first failure, so a writer need only check close().
class NewFile {
 public:
  explicit NewFile(const std::string& path)
      : descriptor_(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)),
        error_(descriptor_ < 0 ? errno : 0) {
    if (descriptor_ < 0 || descriptor_ > STDERR_FILENO) return;
    // The program has closed its output, and what it prints would land in this file.
    const int low = std::exchange(descriptor_, ::fcntl(descriptor_, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    if (descriptor_ < 0) error_ = errno;
    ::close(low);
    if (error_ == 0 && ::ftruncate(descriptor_, 0) != 0) error_ = errno;
  }
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;
  ~NewFile() { close(); }

  void write_at(std::uint64_t offset, std::string_view bytes) noexcept {
    while (error_ == 0 && !bytes.empty()) {
      const ssize_t written = ::pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
      if (written > 0) {
        bytes.remove_prefix(static_cast<std::size_t>(written));
        offset += static_cast<std::uint64_t>(written);
      } else if (written == 0 || errno != EINTR) {
        error_ = written == 0 ? EIO : errno;
      }
    }
  }

  int close() noexcept {
    // Network file systems report a full disk as late as this.
    if (descriptor_ >= 0 && ::close(descriptor_) != 0 && error_ == 0) error_ = errno;
    descriptor_ = -1;
    return error_;
  }

 private:
  int descriptor_;
  int error_;
};

// EEXIST if the file is there: of several processes, exactly one succeeds.
inline int create_file(const std::string& path, std::string_view content = {}) {
  NewFile file(path);
  file.write_at(0, content);
  return file.close();
}

// The first 4 KiB. Opened without blocking, in case the path is a pipe.
inline std::optional<std::string> read_small_file(const std::string& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return std::nullopt;
  char bytes[4096];
  const ssize_t size = ::read(descriptor, bytes, sizeof(bytes));
  ::close(descriptor);
  if (size < 0) return std::nullopt;
  return std::string(bytes, static_cast<std::size_t>(size));
}

inline bool exists(const std::string& path) noexcept { return ::access(path.c_str(), F_OK) == 0; }

// By the file system's clock, which all hosts share. Nothing if the path is not a plain file.
inline std::optional<Nanos> modified_ns(const std::string& path) noexcept {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
#if defined(__APPLE__)
  return status.st_mtimespec.tv_sec * kSecond + status.st_mtimespec.tv_nsec;
#else
  return status.st_mtim.tv_sec * kSecond + status.st_mtim.tv_nsec;
#endif
}

inline int make_folders(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) == 0) return S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
  if (errno != ENOENT) return errno;
  const std::size_t slash = path.rfind('/');
  if (slash != std::string::npos && slash > 0) {
    if (const int error = make_folders(path.substr(0, slash))) return error;
  }
  return ::mkdir(path.c_str(), 0777) == 0 || errno == EEXIST ? 0 : errno;
}

inline int rename_file(const std::string& from, const std::string& to) noexcept {
  return std::rename(from.c_str(), to.c_str()) == 0 ? 0 : errno;
}

inline void remove_file(const std::string& path) noexcept { ::unlink(path.c_str()); }

inline void remove_folder_if_empty(const std::string& path) noexcept { ::rmdir(path.c_str()); }

// NFS remembers for half a minute that a file does not exist, unless its folder is opened.
inline void refresh_folder(const std::string& path) noexcept {
  if (DIR* folder = ::opendir(path.c_str())) ::closedir(folder);
}

inline std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  if (DIR* folder = ::opendir(path.c_str())) {
    while (const dirent* entry = ::readdir(folder)) {
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") names.emplace_back(name);
    }
    ::closedir(folder);
  }
  return names;
}

// Publishes what fill(NewFile&) writes, by rename: readers see the old file or the whole new one.
template <class Fill>
int replace_file(const std::string& path, Fill fill) {
  // XProf takes any name that contains ".xplane.pb" for a profile, so the draft's name loses its extension.
  const std::string draft = path.substr(0, path.rfind('.')) + ".partial";
  remove_file(draft);
  NewFile file(draft);
  int error = fill(file);
  if (const int closing = file.close()) error = closing;
  if (error == 0) error = rename_file(draft, path);
  if (error != 0) remove_file(draft);
  return error;
}

inline int replace_small_file(const std::string& path, std::string_view content) {
  return replace_file(path, [content](NewFile& file) {
    file.write_at(0, content);
    return 0;
  });
}

}  // namespace stepprof::detail::os
