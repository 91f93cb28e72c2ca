// Shared libraries that are loaded at run time. None is ever unloaded: they keep threads and callbacks.
#pragma once

#if defined(_WIN32)
#include <stepprof/detail/os/windows/library.hpp>
#else
#include <stepprof/detail/os/posix/library.hpp>
#endif
