// Stops the recorder as late in exit as is safe, so that scopes in static destructors are still in the profile.
//
// pin_module() keeps the back end's module loaded until then. prepare_exit() is called as the recorder is made, and
// run_exit_hook() from a function that has the attribute STEPPROF_DETAIL_EXIT_HOOK.
#pragma once

#if defined(_WIN32)
#include <stepprof/detail/os/windows/exit.hpp>
#else
#include <stepprof/detail/os/posix/exit.hpp>
#endif
