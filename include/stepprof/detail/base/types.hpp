// The namespaces, attributes and small types that every other header builds on.
#pragma once

#include <stepprof/version.h>

#include <cstddef>
#include <cstdint>

#define STEPPROF_DETAIL_JOIN_NOW(a, b) a##b
#define STEPPROF_DETAIL_JOIN(a, b) STEPPROF_DETAIL_JOIN_NOW(a, b)

// The release as an identifier, such as v1_2_3. It is part of every namespace and symbol, so that neither the linker
// nor the loader takes one release's function for another's.
#define STEPPROF_DETAIL_RELEASE_NOW(major, minor, patch) v##major##_##minor##_##patch
#define STEPPROF_DETAIL_RELEASE_OF(major, minor, patch) STEPPROF_DETAIL_RELEASE_NOW(major, minor, patch)
#define STEPPROF_DETAIL_RELEASE \
  STEPPROF_DETAIL_RELEASE_OF(STEPPROF_VERSION_MAJOR, STEPPROF_VERSION_MINOR, STEPPROF_VERSION_PATCH)

// LOCAL gives each module (an executable or a shared library) its own copy of a function or a variable. Every function
// outside the back end is LOCAL or HOT, because another module's copy may use other flags, or be unloaded.
#if defined(__ELF__)
#define STEPPROF_DETAIL_LOCAL __attribute__((visibility("hidden")))
#else
#define STEPPROF_DETAIL_LOCAL
#endif

#if defined(_WIN32)
#define STEPPROF_DETAIL_VISIBLE
#else
#define STEPPROF_DETAIL_VISIBLE __attribute__((visibility("default")))
#endif

// A HOT function is always inlined, for speed and so that it reads the state of the module that holds the scope.
#define STEPPROF_DETAIL_HOT __attribute__((always_inline)) inline
#define STEPPROF_DETAIL_COLD STEPPROF_DETAIL_LOCAL __attribute__((noinline, cold)) inline
#define STEPPROF_DETAIL_LIKELY(condition) (__builtin_expect(static_cast<long>(condition), 1) != 0)
#define STEPPROF_DETAIL_UNLIKELY(condition) (__builtin_expect(static_cast<long>(condition), 0) != 0)

// The back end's headers open this inline namespace. <stepprof/implementation.hpp> makes it an unnamed one.
#define STEPPROF_DETAIL_BACKEND outside_job

// Public types are made of the standard library's, whose layout differs between builds. Each layout gets a namespace,
// so the loader never takes one module's functions for another's.
#if defined(_LIBCPP_VERSION)
#define STEPPROF_DETAIL_ABI STEPPROF_DETAIL_JOIN(STEPPROF_DETAIL_RELEASE, _libcxx)
#elif defined(_GLIBCXX_DEBUG) && _GLIBCXX_USE_CXX11_ABI
#define STEPPROF_DETAIL_ABI STEPPROF_DETAIL_JOIN(STEPPROF_DETAIL_RELEASE, _debug)
#elif defined(_GLIBCXX_DEBUG)
#define STEPPROF_DETAIL_ABI STEPPROF_DETAIL_JOIN(STEPPROF_DETAIL_RELEASE, _old_string_debug)
#elif defined(__GLIBCXX__) && !_GLIBCXX_USE_CXX11_ABI
#define STEPPROF_DETAIL_ABI STEPPROF_DETAIL_JOIN(STEPPROF_DETAIL_RELEASE, _old_string)
#else
#define STEPPROF_DETAIL_ABI STEPPROF_DETAIL_JOIN(STEPPROF_DETAIL_RELEASE, _std)
#endif

// Public types differ under STEPPROF_DISABLE, so their namespace does too: one program may mix both kinds of file.
#if defined(STEPPROF_DISABLE)
#define STEPPROF_DETAIL_MODE STEPPROF_DETAIL_JOIN(STEPPROF_DETAIL_ABI, _disabled)
#else
#define STEPPROF_DETAIL_MODE STEPPROF_DETAIL_JOIN(STEPPROF_DETAIL_ABI, _enabled)
#endif

// Before g++ 10, a constructor cannot have the attribute.
#if defined(__clang__) || __GNUC__ >= 10
#define STEPPROF_DETAIL_MUST_NAME [[nodiscard]]
#else
#define STEPPROF_DETAIL_MUST_NAME
#endif

namespace stepprof {

/// What a scope's time counts as in a step's breakdown.
enum class Kind : std::uint8_t { kCompute, kInput, kWait, kAside };

// Other headers reopen this as stepprof::detail.
inline namespace STEPPROF_DETAIL_RELEASE {
namespace detail {

using Ticks = std::uint64_t;
using Nanos = std::int64_t;

STEPPROF_DETAIL_LOCAL inline constexpr Nanos kMicrosecond = 1000;
STEPPROF_DETAIL_LOCAL inline constexpr Nanos kMillisecond = 1000 * kMicrosecond;
STEPPROF_DETAIL_LOCAL inline constexpr Nanos kSecond = 1000 * kMillisecond;
STEPPROF_DETAIL_LOCAL inline constexpr std::size_t kMebibyte = std::size_t{1} << 20U;
STEPPROF_DETAIL_LOCAL inline constexpr std::size_t kHugePageBytes = 2 * kMebibyte;
STEPPROF_DETAIL_LOCAL inline constexpr std::size_t kKindCount = 4;

template <class Enum>
STEPPROF_DETAIL_HOT constexpr std::size_t index_of(Enum value) noexcept {
  return static_cast<std::size_t>(value);
}

template <class To, class From>
STEPPROF_DETAIL_HOT To bit_copy(const From& from) noexcept {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(&to, &from, sizeof(To));
  return to;
}

// This is a function so that a cast in a macro does not trip the user's -Wuseless-cast.
template <class Number>
STEPPROF_DETAIL_HOT constexpr double to_double(const Number& number) noexcept {
  return static_cast<double>(number);
}

// A plain cast of a number that is too large or too small for a double would raise a floating-point exception.
STEPPROF_DETAIL_HOT double to_double(long double number) noexcept {
  const long double size = __builtin_fabsl(number);
  if (__builtin_isless(size, static_cast<long double>(__DBL_MIN__))) return 0;
  if (__builtin_isgreater(size, static_cast<long double>(__DBL_MAX__)))
    return __builtin_signbit(number) ? -__builtin_huge_val() : __builtin_huge_val();
  return static_cast<double>(number);
}

// Tests the bits, because -Ofast turns std::isfinite into `true`.
STEPPROF_DETAIL_LOCAL inline bool is_finite(double value) noexcept {
  constexpr std::uint64_t kExponent = 0x7ffULL << 52U;
  const volatile auto bits = bit_copy<std::uint64_t>(value);
  return (bits & kExponent) != kExponent;
}

}  // namespace detail
}  // namespace STEPPROF_DETAIL_RELEASE
}  // namespace stepprof
