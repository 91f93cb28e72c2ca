// Implements os/library.hpp on POSIX systems.
#pragma once

#include <dlfcn.h>

#include <stepprof/detail/base/containers.hpp>
#include <stepprof/detail/os/modules.hpp>
#include <stepprof/detail/os/posix/fork_barrier.hpp>

namespace stepprof::detail::os {
inline namespace STEPPROF_DETAIL_BACKEND {

class Library {
 public:
  Library() = default;

  // On failure, `error` is set to the loader's message.
  static Library load(const String& path, String& error) {
    const Library library(::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL));
    const char* text = library ? nullptr : ::dlerror();
    error = text != nullptr ? text : "";
    return library;
  }

  static Library if_loaded(const String& name) {
    const Library library(::dlopen(name.c_str(), RTLD_NOW | RTLD_NOLOAD));
    if (!library) ::dlerror();  // The error is cleared, so that the program's own dlerror() does not return it.
    return library;
  }

  explicit operator bool() const noexcept { return handle_ != nullptr; }

  // Leaves `function` null if the library lacks it.
  template <class Function>
  bool find(const char* name, Function*& function) const noexcept {
    function = bit_copy<Function*>(::dlsym(handle_, name));
    if (function == nullptr) ::dlerror();
    return function != nullptr;
  }

  // Returns the path of the file that holds the library's `function`.
  String path_by(const char* function) const {
    Dl_info info{};
    return ::dladdr(::dlsym(handle_, function), &info) != 0 && info.dli_fname != nullptr ? info.dli_fname : "";
  }

 private:
  explicit Library(void* handle) noexcept : handle_(handle) {}

  void* handle_ = nullptr;
};

// Returns the path of the first loaded library whose file name starts with `prefix`, or empty text. It does not touch
// the disk.
inline String loaded_library([[maybe_unused]] std::string_view prefix) {
  struct Search {
    std::string_view prefix;
    char path[4096];  // Nothing may throw through the loader.
  } search;
  search.prefix = prefix;
  search.path[0] = '\0';
#if defined(__ELF__)
  const auto on_module = [](dl_phdr_info* loaded, std::size_t, void* context) {
    Search& wanted = *static_cast<Search*>(context);
    const std::string_view path = loaded->dlpi_name != nullptr ? loaded->dlpi_name : "";
    if (path.substr(path.rfind('/') + 1, wanted.prefix.size()) != wanted.prefix) return 0;
    wanted.path[path.copy(wanted.path, sizeof(wanted.path) - 1)] = '\0';
    return 1;
  };
  const std::lock_guard<std::mutex> lock(fork_barrier());
  dl_iterate_phdr(on_module, &search);
#endif
  return search.path;
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
