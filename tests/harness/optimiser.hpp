// Keeps the optimiser from removing what a test looks for.
#pragma once

// The function is not inlined, so it has a frame of its own in a stack.
#define FRAME __attribute__((noinline))

// The value counts as used, and so does the memory that it points to. After a call, this keeps the call from becoming a
// jump. It also keeps two functions with the same code from being merged.
#define KEEP(value) __asm__ __volatile__("" : : "g"(value), "i"(__LINE__) : "memory")
