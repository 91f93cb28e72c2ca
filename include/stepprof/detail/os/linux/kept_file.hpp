// Descriptors that stay open for a while, in a thread that may have to share the program's table of them.
//
// The program may close every descriptor and reuse the numbers. So ours move far above the numbers that it is likely
// to get, and each is checked to be the same file before it is used or closed. The calls go straight to the kernel, for
// the reason given in os/system_files.hpp.
#pragma once

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <stepprof/detail/base/containers.hpp>
#include <utility>

namespace stepprof::detail::os {
inline namespace STEPPROF_DETAIL_BACKEND {

class KeptFile {
  struct Slot;

 public:
  // Refers to the file from a signal handler. It stays safe to use after the file has been closed.
  using Handle = const Slot*;

  KeptFile() = default;
  KeptFile(const KeptFile&) = delete;
  KeptFile& operator=(const KeptFile&) = delete;
  ~KeptFile() { close(); }

  // Opens a regular file or a folder for reading. Anything else is refused, because opening a pipe or a device has side
  // effects.
  bool open(const char* path) noexcept {
    close();
    struct stat status {};
    if (!get_status(AT_FDCWD, path, status) || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))) return false;
    if (unrecognised_files.load(std::memory_order_relaxed) >= kMaxUnrecognisedFiles) return false;
    // The program may have closed the new descriptor and reused its number already. It is ours if it is the file that
    // the path led to, or has flags that no program would use. Old gVisor drops the flags, and /proc may renumber
    // files.
    constexpr long kMark = O_RDONLY | O_NONBLOCK | O_APPEND;
    const auto opened = static_cast<int>(::syscall(SYS_openat, AT_FDCWD, path, kMark | O_CLOEXEC));
    const std::uint64_t identity = identify(opened, false);
    if (identity == 0) return false;
    if (identity == identity_of(status) || (::syscall(SYS_fcntl, opened, F_GETFL) & (kMark | O_ACCMODE)) == kMark)
      return keep(opened, identity, false);
    unrecognised_files.fetch_add(1, std::memory_order_relaxed);
    return false;
  }

  // Returns whether another file may stay open. Some places are held back for files that are closed again at once.
  static bool has_room_to_spare() noexcept {
    const std::size_t places = usable_numbers() / 4;
    return open_files.load(std::memory_order_relaxed) + std::min<std::size_t>(places / 2, 16) < places;
  }

  bool adopt_perf_event(int opened) noexcept {
    close();
    return keep(opened, identify(opened, true), true);
  }

  // Returns a negative number if the file is not open, or if the program has closed it.
  int descriptor() const noexcept { return descriptor_of(slot_); }
  static int descriptor_of(Handle handle) noexcept { return handle != nullptr ? handle->checked() : -1; }
  Handle handle() const noexcept { return slot_; }

  // Reads like pread. The descriptor is not checked, because pread cannot disturb another file.
  static std::size_t read_from(int descriptor, std::uint64_t offset, void* bytes, std::size_t size) noexcept {
    return static_cast<std::size_t>(std::max(0L, ::syscall(SYS_pread64, descriptor, bytes, size, offset)));
  }

  void close() noexcept {
    if (slot_ == nullptr) return;
    std::exchange(slot_, nullptr)->close();
    open_files.fetch_sub(1, std::memory_order_relaxed);
  }

  // Call this in a forked child, which must not be able to read its parent's memory.
  static void close_all() noexcept {
    for (Slot& slot : slots()) slot.close();
  }

  static bool get_status(int descriptor, const char* path, struct stat& status) noexcept {
    return ::syscall(SYS_newfstatat, descriptor, path, &status, AT_EMPTY_PATH) == 0;
  }

 private:
  static constexpr std::size_t kSlotCount = 256;
  // A descriptor that is not recognised as ours cannot be closed. Should a system never show them as ours, this bounds
  // the leak.
  static constexpr int kMaxUnrecognisedFiles = 8;
  static inline std::atomic<int> unrecognised_files{0};
  static inline std::atomic<std::size_t> open_files{0};

  struct Slot {
    int checked() const noexcept {
      return identity != 0 && identify(number, is_perf_event) == identity ? number.load() : -1;
    }

    void close() noexcept {
      if (checked() >= 0) ::syscall(SYS_close, number.load());
      identity = 0;
      is_taken.store(false, std::memory_order_release);
    }

    std::atomic<bool> is_taken{false};  // The thread that sets this flag owns the slot.
    bool is_perf_event = false;
    std::atomic<int> number{0};  // These two are atomic because a signal handler may read them.
    std::atomic<std::uint64_t> identity{0};
  };

  static Slot (&slots() noexcept)[kSlotCount] {
    static Slot all[kSlotCount];
    return all;
  }

  // Returns an identity for the open file, or 0 if it is closed. Perf events share one inode with every eventfd and
  // epoll, so their id is used.
  static std::uint64_t identify(int descriptor, bool is_perf_event) noexcept {
    std::uint64_t id = 0;
    struct stat status {};
    if (descriptor < 0) return 0;
    if (is_perf_event) return ::syscall(SYS_ioctl, descriptor, PERF_EVENT_IOC_ID, &id) == 0 ? id : 0;
    return get_status(descriptor, "", status) ? identity_of(status) : 0;
  }

  static std::uint64_t identity_of(const struct stat& status) noexcept {
    return status.st_ino * 0x9e3779b97f4a7c15U + status.st_dev;
  }

  // Only the top quarter of these numbers is used, which is the last that the program would get to.
  static std::size_t usable_numbers() noexcept {
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    return std::min<std::size_t>(limit.rlim_cur, 4 * kSlotCount);
  }

  bool keep(int opened, std::uint64_t identity, bool is_perf_event) noexcept {
    if (opened < 0 || identity == 0) return false;
    const std::size_t numbers = usable_numbers();
    const auto moved = static_cast<int>(::syscall(SYS_fcntl, opened, F_DUPFD_CLOEXEC, numbers - numbers / 4));
    if (identify(opened, is_perf_event) == identity) ::syscall(SYS_close, opened);
    const bool is_same_file = identify(moved, is_perf_event) == identity;
    for (std::size_t i = 0; is_same_file && i < numbers / 4; ++i) {
      if (slots()[i].is_taken.exchange(true, std::memory_order_acquire)) continue;
      slot_ = &slots()[i];
      slot_->is_perf_event = is_perf_event;
      slot_->number = moved;
      slot_->identity = identity;
      open_files.fetch_add(1, std::memory_order_relaxed);
      return true;
    }
    if (moved >= 0) ::syscall(SYS_close, moved);
    return false;
  }

  Slot* slot_ = nullptr;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
