#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <safety/support.hpp>
#include <safety/write_gate.hpp>

namespace safety {
namespace {

std::atomic<bool> must_hold_writes{false};
std::atomic<bool> is_write_held{false};
std::atomic<bool> are_writes_slow{false};

}  // namespace

void hold_writes() { must_hold_writes = true; }
void release_writes() { must_hold_writes = false; }
void slow_down_writes() { are_writes_slow = true; }

void await_held_write() {
  await([] { return is_write_held.load(); });
}

}  // namespace safety

extern "C" __attribute__((visibility("default"))) ssize_t pwrite(int descriptor, const void* bytes, size_t size,
                                                                 off_t offset) {
  // Longer than the markers in the log folder, and shorter than any profile.
  constexpr size_t kPiece = 256;
  if (safety::must_hold_writes && offset > 0) {
    safety::is_write_held = true;
    safety::await([] { return !safety::must_hold_writes; });
    safety::is_write_held = false;
  }
  if (safety::are_writes_slow) harness::sleep_ms(0.5);
  if (safety::must_hold_writes || safety::are_writes_slow) size = std::min(size, kPiece);
  return ::syscall(SYS_pwrite64, descriptor, bytes, size, offset);
}
