// The functions of <stepprof/stepprof.h>. Only the one file that holds the compiled back end includes this.
#pragma once

#include <stepprof/stepprof.h>

#include <cstring>
#include <stepprof/detail/front/allocations.hpp>
#include <stepprof/detail/front/control.hpp>
#include <stepprof/detail/front/macros.hpp>
#include <stepprof/detail/recorder/c/kept_sites.hpp>
#include <stepprof/detail/recorder/c/pushed_scopes.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

inline TextView view_of(const char* text) noexcept {
  return text != nullptr ? TextView{text, std::strlen(text)} : TextView{};
}

// For a callee that copies the name.
inline Site passing_site(std::string_view name) noexcept {
  return {name.data(), name.size(), "", 0, Kind::kCompute, false};
}

inline ResultSink status_sink(int& status) noexcept {
  return {&status, [](void* to, TextView error) { *static_cast<int*>(to) = error.size > 0 ? 1 : 0; },
          [](void*, TextView) {}};
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail

// NOLINTBEGIN(misc-definitions-in-headers)
STEPPROF_DETAIL_ENTRY void stepprof_begin_step(int64_t number) { stepprof::detail::begin_callback_step(number); }
STEPPROF_DETAIL_ENTRY void stepprof_end_step() { stepprof::detail::end_callback_step(); }

STEPPROF_DETAIL_ENTRY void stepprof_push(int kind, const char* name) {
  using stepprof::Kind;
  static_assert(Kind{STEPPROF_KIND_INPUT} == Kind::kInput && Kind{STEPPROF_KIND_WAIT} == Kind::kWait &&
                Kind{STEPPROF_KIND_ASIDE} == Kind::kAside);
  const bool is_known = kind >= STEPPROF_KIND_COMPUTE && kind <= STEPPROF_KIND_ASIDE;
  is_known ? stepprof::detail::PushedScopes::push(name, static_cast<Kind>(kind))
           : stepprof::detail::PushedScopes::push_of_unknown_kind(name);
}

STEPPROF_DETAIL_ENTRY void stepprof_pop() { stepprof::detail::PushedScopes::pop(); }

STEPPROF_DETAIL_ENTRY void stepprof_count(const char* name, double amount) {
  namespace detail = stepprof::detail;
  if (!detail::is_tracking()) return;
  if (const detail::Site* site = detail::KeptSites::named(name)) detail::add_count(site, amount);
}

STEPPROF_DETAIL_ENTRY void stepprof_value(const char* name, double value) {
  namespace detail = stepprof::detail;
  if (!detail::is_recording()) return;
  if (const detail::Site* site = detail::KeptSites::named(name)) detail::add_value(site, value);
}

STEPPROF_DETAIL_ENTRY void stepprof_curve(const char* name, double value) {
  namespace detail = stepprof::detail;
  if (!detail::is_tracking()) return;
  if (const detail::Site* site = detail::KeptSites::named(name)) detail::add_value(site, value);
}

STEPPROF_DETAIL_ENTRY void stepprof_alloc(const char* pool, const void* pointer, size_t bytes) {
  namespace detail = stepprof::detail;
  const std::string_view name = detail::cut_text(pool);
  detail::note_allocation(detail::pool_key(name), detail::passing_site(name), detail::to_address(pointer), bytes);
}

STEPPROF_DETAIL_ENTRY void stepprof_free(const char* pool, const void* pointer) {
  namespace detail = stepprof::detail;
  const std::string_view name = detail::cut_text(pool);
  detail::note_free(detail::pool_key(name), detail::passing_site(name), detail::to_address(pointer));
}

STEPPROF_DETAIL_ENTRY int stepprof_start(const char* logdir, const char* steps) {
  namespace detail = stepprof::detail;
  // The first two rows of the table of settings.
  const detail::TextView settings[detail::kFirstSettings] = {detail::view_of(logdir), detail::view_of(steps)};
  int status = 0;
  detail::start_with(detail::backend(), settings, detail::kFirstSettings, detail::status_sink(status));
  return status;
}

STEPPROF_DETAIL_ENTRY int stepprof_stop() {
  int status = 0;
  stepprof::detail::backend().stop(stepprof::detail::status_sink(status));
  return status;
}

// NOLINTEND(misc-definitions-in-headers)
