// Descriptors that stay open inside someone else's program.
//
// The program may close every descriptor and reuse the numbers. So ours move far above the numbers that it is likely
// to get, and each is checked to be the same file before it is used or closed. The calls go straight to the kernel,
// past sanitizers and preloaded I/O tracers, which allocate and which assume one table of descriptors.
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
 public:
  KeptFile() = default;
  KeptFile(const KeptFile&) = delete;
  KeptFile& operator=(const KeptFile&) = delete;
  ~KeptFile() { close(); }

  // For reading, and only a plain file or a folder: opening a pipe or a device has effects.
  bool open(const char* path) noexcept {
    close();
    struct stat status {};
    if (!get_status(AT_FDCWD, path, status) || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))) return false;
    // No program appends to what it only reads. So these flags show that the number has not been reused already.
    constexpr long kMark = O_RDONLY | O_NONBLOCK | O_APPEND;
    const auto opened = static_cast<int>(::syscall(SYS_openat, AT_FDCWD, path, kMark | O_CLOEXEC));
    const std::uint64_t identity = identify(opened, false);
    return opened >= 0 && (::syscall(SYS_fcntl, opened, F_GETFL) & (kMark | O_ACCMODE)) == kMark &&
           keep(opened, identity, false);
  }

  bool adopt_perf_event(int opened) noexcept {
    close();
    return keep(opened, identify(opened, true), true);
  }

  // Negative if it is not open, or if the program has closed it.
  int descriptor() const noexcept { return slot_ != nullptr ? slot_->checked() : -1; }

  // Like pread, with no check: it cannot disturb another file.
  static std::size_t read_from(int descriptor, std::uint64_t offset, void* bytes, std::size_t size) noexcept {
    return static_cast<std::size_t>(std::max(0L, ::syscall(SYS_pread64, descriptor, bytes, size, offset)));
  }

  void close() noexcept {
    if (slot_ != nullptr) std::exchange(slot_, nullptr)->close();
  }

  // For a forked child, which must not be able to read its parent's memory.
  static void close_all() noexcept {
    for (Slot& slot : slots()) slot.close();
  }

  static bool get_status(int descriptor, const char* path, struct stat& status) noexcept {
    return ::syscall(SYS_newfstatat, descriptor, path, &status, AT_EMPTY_PATH) == 0;
  }

 private:
  static constexpr std::size_t kSlotCount = 256;

  struct Slot {
    int checked() const noexcept { return identity != 0 && identify(number, is_perf_event) == identity ? number : -1; }

    void close() noexcept {
      if (checked() >= 0) ::syscall(SYS_close, number);
      identity = 0;
      is_taken.store(false, std::memory_order_release);
    }

    std::atomic<bool> is_taken{false};  // Whoever sets it owns the rest.
    bool is_perf_event = false;
    int number = 0;
    std::uint64_t identity = 0;
  };

  static Slot (&slots() noexcept)[kSlotCount] {
    static Slot all[kSlotCount];
    return all;
  }

  // 0 if it is closed. Perf events share one inode with every eventfd and epoll, but each has an id.
  static std::uint64_t identify(int descriptor, bool is_perf_event) noexcept {
    std::uint64_t id = 0;
    struct stat status {};
    if (descriptor < 0) return 0;
    if (is_perf_event) return ::syscall(SYS_ioctl, descriptor, PERF_EVENT_IOC_ID, &id) == 0 ? id : 0;
    return get_status(descriptor, "", status) ? status.st_ino * 0x9e3779b97f4a7c15U + status.st_dev : 0;
  }

  bool keep(int opened, std::uint64_t identity, bool is_perf_event) noexcept {
    if (opened < 0 || identity == 0) return false;
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    // At most a quarter of what the program may open, and the last that it would get to.
    const std::size_t numbers = std::min<std::size_t>(limit.rlim_cur, 4 * kSlotCount);
    const auto moved = static_cast<int>(::syscall(SYS_fcntl, opened, F_DUPFD_CLOEXEC, numbers - numbers / 4));
    if (identify(opened, is_perf_event) == identity) ::syscall(SYS_close, opened);
    const bool is_same_file = identify(moved, is_perf_event) == identity;
    for (std::size_t i = 0; is_same_file && i < numbers / 4; ++i) {
      if (slots()[i].is_taken.exchange(true, std::memory_order_acquire)) continue;
      slot_ = &slots()[i];
      slot_->is_perf_event = is_perf_event;
      slot_->number = moved;
      slot_->identity = identity;
      return true;
    }
    if (moved >= 0) ::syscall(SYS_close, moved);
    return false;
  }

  Slot* slot_ = nullptr;
};

// Gives the calling thread an empty table of descriptors of its own, which the program and its children cannot see.
// It needs Linux 5.9, and the call is rare enough for a system-call filter not to expect it.
inline void use_own_descriptor_table() noexcept {
  constexpr long kCloseRange = 436;
  constexpr unsigned kUnshare = 2;
  ::syscall(kCloseRange, 0U, ~0U, kUnshare);
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
