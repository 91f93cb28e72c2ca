// A disk that stalls or crawls on demand. The program's own pwrite stands in for the C library's.
#pragma once

namespace safety {

// Lets a few bytes of the next profile through, then blocks its writer until release_writes().
void hold_writes();
void await_held_write();
void release_writes();

// From now on, every write is short and slow.
void slow_down_writes();

}  // namespace safety
