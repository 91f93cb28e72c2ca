// Lets the executables and shared libraries of a process find each other's copy of stepprof.
#pragma once

#if defined(_WIN32)
#include <stepprof/detail/os/windows/modules.hpp>
#else
#include <stepprof/detail/os/posix/modules.hpp>
#endif
