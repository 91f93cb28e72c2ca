// The C++ library's demangler, for the names of GPU kernels, which are shown with their parameters.
#pragma once

#include <cxxabi.h>

#include <cstdlib>
#include <stepprof/detail/base/text.hpp>

namespace stepprof::detail::os {
inline namespace STEPPROF_DETAIL_BACKEND {

// It calls malloc. That is safe only in a process that uses CUDA, whose driver calls it on several threads anyway.
inline String demangled(const String& name) {
  // Only names that start with _Z are demangled, because any other may be a valid mangled type: "f" is float.
  char* readable = starts_with(name, "_Z") ? abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr) : nullptr;
  const std::unique_ptr<char, void (*)(void*)> owner(readable, std::free);
  return readable != nullptr ? String(readable) : name;
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
