// With STEPPROF_DISABLE, what the macros expand to. Arguments are type-checked but never evaluated.
#pragma once

#include <stepprof/detail/front/payload.hpp>

namespace stepprof::detail {
// The disabled types have their own namespace, so that one program can mix disabled and enabled files.
inline namespace disabled {

struct NotRecording {};

constexpr bool is_recording() noexcept { return false; }
constexpr bool is_capturing() noexcept { return false; }
constexpr bool is_tracking() noexcept { return false; }
constexpr bool add_count(const Site*, double) noexcept { return true; }
constexpr bool add_value(const Site*, double) noexcept { return true; }

template <class... Arguments>
constexpr bool ignore(Arguments...) noexcept {
  return true;
}

template <class... Arguments>
constexpr const Site* site_of(Arguments...) noexcept {
  return nullptr;
}

template <Kind, class Name, class... Pairs>
NotRecording open_scope(const Site*, const Name&, const Pairs&... pairs) noexcept {
  Payload<payload_capacity<Pairs...>()>().add_pairs(pairs...);
  return {};
}

struct NamedScope {
  template <class Name>
  constexpr NamedScope(const Name&, Kind) noexcept {}
};

}  // namespace disabled
}  // namespace stepprof::detail
