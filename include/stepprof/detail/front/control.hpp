// Forwards steps, start() and stop() to the process's one back end.
#pragma once

#include <stepprof/detail/front/options.hpp>
#include <stepprof/detail/front/record.hpp>

#if !defined(STEPPROF_DISABLE)
#include <stepprof/detail/front/hub.hpp>
#endif

namespace stepprof::detail {

#if defined(STEPPROF_DISABLE)
inline namespace STEPPROF_DETAIL_MODE {

struct StepGuard {
  constexpr StepGuard() noexcept = default;
  template <class Tag>
  constexpr StepGuard(Tag, const char*, int, std::int64_t) noexcept {}
  constexpr void open_for_element() noexcept {}
  constexpr void close_element() noexcept {}
  constexpr void abandon() noexcept {}
};

constexpr void begin_callback_step(std::int64_t) noexcept {}
constexpr void end_callback_step() noexcept {}
inline Result start_profiler(const Options&) { return {}; }
inline Result stop_profiler() { return {}; }

}  // namespace STEPPROF_DETAIL_MODE
#else

#if defined(STEPPROF_COMPILED) && defined(STEPPROF_DETAIL_HIDDEN_ENTRIES)
#define STEPPROF_DETAIL_ENTRY extern "C" STEPPROF_DETAIL_LOCAL
#elif defined(STEPPROF_COMPILED) || defined(STEPPROF_DETAIL_LINKED)
// The entry point has C linkage, because compilers mangle the inline namespace differently.
#define STEPPROF_DETAIL_ENTRY extern "C" STEPPROF_DETAIL_VISIBLE
#else
#define STEPPROF_DETAIL_ENTRY STEPPROF_DETAIL_LOCAL inline
#endif
#define STEPPROF_DETAIL_INSTALL_BACKEND STEPPROF_DETAIL_JOIN(stepprof_install_backend_, STEPPROF_DETAIL_RELEASE)

// Installs this module's back end unless another's is installed, and returns the one to use. With STEPPROF_STEPS=off it
// installs nothing, so that the module can be unloaded: a step then gets null, and start() and stop() get a back end
// that only answers them. <stepprof/implementation.hpp> defines it.
STEPPROF_DETAIL_ENTRY const Backend* STEPPROF_DETAIL_INSTALL_BACKEND(bool is_for_step) noexcept;

STEPPROF_DETAIL_HOT const Backend* backend_for(bool is_for_step) noexcept {
  const Backend* installed = installed_backend();
  return STEPPROF_DETAIL_LIKELY(installed != nullptr) ? installed : STEPPROF_DETAIL_INSTALL_BACKEND(is_for_step);
}

STEPPROF_DETAIL_HOT const Backend& control_backend() noexcept { return *backend_for(false); }

// Opens a step in `frame`, or the thread's callback step if that is null. `tag` is as for site_of().
template <class Tag>
STEPPROF_DETAIL_HOT void open_step(StepFrame* frame, Tag tag, const char* file, int line, std::int64_t label) noexcept {
  if (const Backend* backend = backend_for(true))
    backend->open_step(thread_link, frame, *site_of(tag, "step", 4, file, line, Kind::kCompute, true), label);
}

STEPPROF_DETAIL_HOT void close_step(StepFrame& frame, StepOutcome outcome) noexcept {
  if (frame.thread != nullptr) installed_backend()->close_step(thread_link, &frame, outcome);
}

inline namespace STEPPROF_DETAIL_MODE {

class StepGuard {
 public:
  STEPPROF_DETAIL_HOT StepGuard() noexcept = default;
  template <class Tag>
  STEPPROF_DETAIL_HOT StepGuard(Tag tag, const char* file, int line, std::int64_t label) noexcept {
    open_step(&frame_, tag, file, line, label);
  }
  StepGuard(const StepGuard&) = delete;
  StepGuard& operator=(const StepGuard&) = delete;
  STEPPROF_DETAIL_HOT ~StepGuard() { close_step(frame_, StepOutcome::kFinished); }

  // This is for steps(), whose step opens before it is known whether the range has another element.
  STEPPROF_DETAIL_HOT void open_for_element() noexcept {
    open_step(
        &frame_, [] {}, "steps()", 0, hub().next_range_label.load(std::memory_order_relaxed));
  }

  // Only a real step uses up its number, so neither an epoch nor a validation loop leaves a gap.
  STEPPROF_DETAIL_HOT void close_element() noexcept {
    if (frame_.thread == nullptr) return;
    close_step(frame_, StepOutcome::kFinished);
    if (frame_.serial != 0) hub().next_range_label.store(frame_.label + 1, std::memory_order_relaxed);
  }

  STEPPROF_DETAIL_HOT void abandon() noexcept { close_step(frame_, StepOutcome::kAbandoned); }

 private:
  StepFrame frame_;
};

STEPPROF_DETAIL_HOT void begin_callback_step(std::int64_t label) noexcept {
  open_step(
      nullptr, [] {}, "begin_step()", 0, label);
}

STEPPROF_DETAIL_HOT void end_callback_step() noexcept {
  if (const Backend* installed = installed_backend()) {
    installed->close_step(thread_link, nullptr, StepOutcome::kFinished);
  }
}

// Returns an option as its environment variable would spell it, or empty text if it has its default value.
template <class Value>
STEPPROF_DETAIL_HOT std::string spelled_if_set(const Value& value, const Value& unset) {
  if constexpr (std::is_arithmetic_v<Value>) {
    return value < unset || value > unset ? std::to_string(value) : "";
  } else {
    return value;
  }
}

STEPPROF_DETAIL_LOCAL inline ResultSink sink_for(Result& result) noexcept {
  return {&result, [](void* to, TextView error) { static_cast<Result*>(to)->error.assign(error.data, error.size); },
          [](void* to, TextView path) { static_cast<Result*>(to)->files.emplace_back(path.data, path.size); }};
}

// Returns the options as text, in the order of the list in options.hpp.
STEPPROF_DETAIL_LOCAL inline std::vector<std::string> setting_texts(const Options& options) {
  const Options defaults;
#define STEPPROF_DETAIL_SPELL(name) spelled_if_set(options.name, defaults.name),
  return {STEPPROF_DETAIL_SETTINGS(STEPPROF_DETAIL_SPELL)};
#undef STEPPROF_DETAIL_SPELL
}

STEPPROF_DETAIL_LOCAL inline Result start_profiler(const Options& options) {
  const std::vector<std::string> texts = setting_texts(options);
#define STEPPROF_DETAIL_ONE(name) {},
  TextView views[] = {STEPPROF_DETAIL_SETTINGS(STEPPROF_DETAIL_ONE)};
#undef STEPPROF_DETAIL_ONE
  for (std::size_t i = 0; i < texts.size(); ++i) views[i] = {texts[i].data(), texts[i].size()};
  Result result;
  control_backend().start(views, texts.size(), sink_for(result));
  return result;
}

STEPPROF_DETAIL_LOCAL inline Result stop_profiler() {
  Result result;
  control_backend().stop(sink_for(result));
  return result;
}

}  // namespace STEPPROF_DETAIL_MODE
#endif

template <class Number>
STEPPROF_DETAIL_HOT constexpr std::int64_t to_label(const Number& number) noexcept {
  return static_cast<std::int64_t>(number);
}

}  // namespace stepprof::detail
