// Keeps instrumented libraries loaded: records point at their names, and the recorder's code may be theirs.
#pragma once

#if defined(_WIN32)
#include <stepprof/detail/os/windows/pinning.hpp>
#else
#include <stepprof/detail/os/posix/pinning.hpp>
#endif
