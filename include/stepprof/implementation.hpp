// The back end. <stepprof/stepprof.hpp> includes it, unless STEPPROF_COMPILED is defined: then exactly one file of the
// program does, or the program links a CMake target that holds it.
#pragma once

#include <stepprof/detail/front/control.hpp>

#if defined(STEPPROF_DISABLE) || (defined(STEPPROF_DETAIL_LINKED) && !defined(STEPPROF_COMPILED))
// There is no back end, or the CMake target stepprof::stepprof brings it as a library.

// nvcc reads a file once more for each kind of GPU, where none of this can run.
#elif !defined(__CUDA_ARCH__)

// In an unnamed namespace nothing is exported, or merged with another module's copy, whatever the flags. Hidden
// visibility is not enough: g++ still exports some of the standard library's templates over hidden types.
#undef STEPPROF_DETAIL_BACKEND
#define STEPPROF_DETAIL_BACKEND
#define STEPPROF_DETAIL_IN_JOB

#if defined(__NVCC_DIAG_PRAGMA_SUPPORT__)
#pragma nv_diagnostic push
#pragma nv_diag_suppress declared_but_not_referenced
#endif
#include <stepprof/detail/recorder/session/optimised.hpp>

// Without STEPPROF_COMPILED, each edit of the user's file compiles the back end again. Leaving its seldom-run part
// unoptimised saves about a third of that time. Before g++ 12, the pragma also changed the user's functions.
#if __GNUC__ >= 12 && defined(__OPTIMIZE__) && !defined(__clang__) && !defined(__CUDACC__) && \
    !defined(STEPPROF_COMPILED)
#pragma GCC push_options
#pragma GCC optimize("O0")
#include <stepprof/detail/recorder/session/session.hpp>
#pragma GCC pop_options
#endif

#include <stepprof/detail/recorder/session/backend.hpp>
#if defined(STEPPROF_COMPILED)
#include <stepprof/detail/recorder/c/c_interface.hpp>
#endif
#if defined(__NVCC_DIAG_PRAGMA_SUPPORT__)
#pragma nv_diagnostic pop
#endif

namespace stepprof::detail {

// NOLINTNEXTLINE(misc-definitions-in-headers): with STEPPROF_COMPILED, this is the program's one definition.
STEPPROF_DETAIL_ENTRY const Backend* STEPPROF_DETAIL_INSTALL_BACKEND(bool is_for_step) noexcept {
  return ModuleBackend::install(is_for_step);
}

}  // namespace stepprof::detail

#elif !defined(STEPPROF_COMPILED)

// An inline function that is used must be defined, even where it is never compiled.
STEPPROF_DETAIL_ENTRY const stepprof::detail::Backend* stepprof::detail::STEPPROF_DETAIL_INSTALL_BACKEND(
    bool) noexcept {
  return nullptr;
}

#endif
