// Takes memory straight from the system, in whole pages.
#pragma once

#if defined(_WIN32)
#include <stepprof/detail/os/windows/memory.hpp>
#else
#include <stepprof/detail/os/posix/memory.hpp>
#endif
