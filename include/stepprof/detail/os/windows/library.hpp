// Implements os/library.hpp on Windows.
#pragma once

#include <stepprof/detail/base/containers.hpp>
#include <stepprof/detail/os/windows/text.hpp>
#include <string_view>

namespace stepprof::detail::os {
inline namespace STEPPROF_DETAIL_BACKEND {

class Library {
 public:
  Library() = default;

  static Library load(const String& path, String& error) {
    const Library library(win32::load_library(widened(path).c_str()));
    error = library ? "" : "error " + decimal(win32::last_error());
    return library;
  }

  static Library if_loaded(const String& name) {
    Library library;
    win32::get_module(0, widened(name).c_str(), &library.handle_);
    return library;
  }

  explicit operator bool() const noexcept { return handle_ != nullptr; }

  template <class Function>
  bool find(const char* name, Function*& function) const noexcept {
    function = bit_copy<Function*>(win32::find_function(handle_, name));
    return function != nullptr;
  }

  String path_by(const char*) const { return {}; }

 private:
  explicit Library(win32::Handle handle) noexcept : handle_(handle) {}

  win32::Handle handle_ = nullptr;
};

// On Windows `name` is a whole file name. It is returned if that library is loaded.
inline String loaded_library(std::string_view name) { return Library::if_loaded(String(name)) ? String(name) : ""; }

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
