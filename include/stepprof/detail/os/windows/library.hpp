// os/library.hpp on Windows.
#pragma once

#include <stepprof/detail/os/windows/text.hpp>
#include <string>
#include <string_view>

namespace stepprof::detail::os {

class Library {
 public:
  Library() = default;

  static Library load(const std::string& path, std::string& error) {
    const Library library(win32::load_library(widened(path).c_str()));
    error = library ? "" : "error " + std::to_string(win32::last_error());
    return library;
  }

  static Library if_loaded(const std::string& name) {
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

  std::string path_by(const char*) const { return {}; }

 private:
  explicit Library(win32::Handle handle) noexcept : handle_(handle) {}

  win32::Handle handle_ = nullptr;
};

// Here `name` is a whole file name, and is what is returned.
inline std::string loaded_library(std::string_view name) {
  return Library::if_loaded(std::string(name)) ? std::string(name) : "";
}

}  // namespace stepprof::detail::os
