// The private macros that the public ones are made of.
#pragma once

#include <stepprof/detail/base/types.hpp>
#include <type_traits>

namespace stepprof::detail {

// Accepts a pointer, or an integer that stands for one, such as a CUdeviceptr.
template <class Pointer>
STEPPROF_DETAIL_HOT std::uint64_t to_address(Pointer pointer) noexcept {
  if constexpr (std::is_integral_v<Pointer>) {
    return static_cast<std::uint64_t>(pointer);
  } else {
    return reinterpret_cast<std::uintptr_t>(static_cast<const volatile void*>(pointer));
  }
}

template <class Number>
STEPPROF_DETAIL_HOT constexpr std::uint64_t to_size(Number bytes) noexcept {
  return static_cast<std::uint64_t>(bytes);
}

}  // namespace stepprof::detail

#define STEPPROF_DETAIL_FIRST(first, ...) first

// From version 22 on, clang's -Wpedantic objects to __COUNTER__.
#define STEPPROF_DETAIL_UNIQUE_NAME STEPPROF_DETAIL_JOIN(stepprof_detail_, __COUNTER__)
#if defined(__has_warning)
#if __has_warning("-Wc2y-extensions")
#undef STEPPROF_DETAIL_UNIQUE_NAME
#define STEPPROF_DETAIL_UNIQUE_NAME                                                         \
  _Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Wc2y-extensions\"") \
      STEPPROF_DETAIL_JOIN(stepprof_detail_, __COUNTER__) _Pragma("clang diagnostic pop")
#endif
#endif

// Starts a declaration with a name of its own, so that macros can share a line and never shadow each other.
#define STEPPROF_DETAIL_DECLARE(type) [[maybe_unused]] const type STEPPROF_DETAIL_UNIQUE_NAME

#define STEPPROF_DETAIL_REQUIRE_LITERAL(name) \
  static_assert(#name[0] == '"',              \
                "stepprof: this name must be a string literal; use stepprof::Scope for a run-time name")

#define STEPPROF_DETAIL_SITE(name, kind)                                                                      \
  ::stepprof::detail::site_of([] { STEPPROF_DETAIL_REQUIRE_LITERAL(name); }, "" name, sizeof("" name "") - 1, \
                              __FILE__, __LINE__, ::stepprof::Kind::kind, false)

#define STEPPROF_DETAIL_FUNCTION_SITE                                                                                \
  ::stepprof::detail::site_of([] {}, __func__, sizeof(__func__) - 1, __FILE__, __LINE__, ::stepprof::Kind::kCompute, \
                              false)

// This is a conditional expression, because in C++17 a lambda could not use a structured binding as an argument.
#define STEPPROF_DETAIL_SCOPE_AT(site, kind, ...)                                                                 \
  STEPPROF_DETAIL_DECLARE(auto) = ::stepprof::detail::is_recording()                                              \
                                      ? ::stepprof::detail::open_scope<::stepprof::Kind::kind>(site, __VA_ARGS__) \
                                      : ::stepprof::detail::NotRecording {}

#define STEPPROF_DETAIL_SCOPE(kind, ...) \
  STEPPROF_DETAIL_SCOPE_AT(STEPPROF_DETAIL_SITE(STEPPROF_DETAIL_FIRST(__VA_ARGS__, ~), kind), kind, __VA_ARGS__)

#define STEPPROF_DETAIL_POOL_NAME(name)                         \
  [] {                                                          \
    STEPPROF_DETAIL_REQUIRE_LITERAL(name);                      \
    return ::std::string_view("" name, sizeof("" name "") - 1); \
  }()

#if defined(STEPPROF_DISABLE)
#define STEPPROF_DETAIL_POOL(note, name, ...) \
  static_cast<void>(false && ::stepprof::detail::ignore(STEPPROF_DETAIL_POOL_NAME(name), __VA_ARGS__))
#else
#define STEPPROF_DETAIL_POOL(note, name, ...)                                                                       \
  ::stepprof::detail::note(::std::integral_constant<::std::uint64_t, ::stepprof::detail::name_key("" name)>::value, \
                           STEPPROF_DETAIL_POOL_NAME(name), __VA_ARGS__)
#endif

#define STEPPROF_DETAIL_NUMBER(wanted, add, name, ...) \
  STEPPROF_DETAIL_DECLARE(bool) =                      \
      ::stepprof::detail::wanted() &&                  \
      ::stepprof::detail::add(STEPPROF_DETAIL_SITE(name, kCompute), ::stepprof::detail::to_double(__VA_ARGS__))
