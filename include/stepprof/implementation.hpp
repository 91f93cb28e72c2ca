// The back end. <stepprof/stepprof.hpp> includes it, unless STEPPROF_COMPILED is defined: then exactly one file of the
// program does, or the program links stepprof::compiled.
#pragma once

#include <stepprof/detail/api/control.hpp>

#if !defined(STEPPROF_DISABLE)
#include <stepprof/detail/capture/backend.hpp>

#if defined(STEPPROF_COMPILED)
#include <stepprof/detail/api/c_interface.hpp>
#endif

namespace stepprof::detail {

// NOLINTNEXTLINE(misc-definitions-in-headers): with STEPPROF_COMPILED, this is the program's one definition.
STEPPROF_DETAIL_ENTRY const Backend* stepprof_v1_install_backend() noexcept { return &ModuleBackend::install(); }

}  // namespace stepprof::detail
#endif
