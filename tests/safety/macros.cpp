// What the macros and Scope evaluate and record. Built with and without STEPPROF_DISABLE.
#include <cstdint>
#include <limits>
#include <safety/support.hpp>
#include <utility>

namespace {

// Tells how often each macro evaluated its argument.
void tell_evaluations(bool in_step) {
  int step = 0;
  int scope = 0;
  int input = 0;
  int wait = 0;
  int aside = 0;
  int count = 0;
  int value = 0;
  bool is_recording = false;
  const auto body = [&] {
    { STEPPROF_SCOPE("scope", "n", ++scope); }
    { STEPPROF_INPUT("input", "n", ++input); }
    { STEPPROF_WAIT("wait", "n", ++wait); }
    { STEPPROF_ASIDE("aside", "n", ++aside); }
    STEPPROF_COUNT("count", ++count);
    STEPPROF_VALUE("value", ++value);
    is_recording = stepprof::recording();
  };
  if (in_step) {
    STEPPROF_STEP(++step);
    body();
  } else {
    body();
  }
  harness::tell({{"step", step},
                 {"scope", scope},
                 {"input", input},
                 {"wait", wait},
                 {"aside", aside},
                 {"count", count},
                 {"value", value},
                 {"recording", is_recording}});
}

template <class Number>
void templated_layer(Number) {
  STEPPROF_FUNCTION();
}

}  // namespace

// Before any step, in three steps, and after stop().
SCENARIO(evaluations) {
  tell_evaluations(false);
  for (int n = 0; n < 3; ++n) tell_evaluations(true);
  stepprof::stop();
  tell_evaluations(true);
}

SCENARIO(statement_forms) {
  // clang-format off
  STEPPROF_STEP(7); STEPPROF_SCOPE("a"); STEPPROF_SCOPE("b"); STEPPROF_VALUE("v", 1); STEPPROF_VALUE("v", 2);
  // clang-format on
  if (arguments.empty())
    STEPPROF_SCOPE("taken");
  else
    STEPPROF_SCOPE("not taken");
  const auto [rows, columns] = std::pair(2, 3);
  STEPPROF_SCOPE("bound", "rows", rows, "columns", std::pair<int, int>(columns, 0).first);
  [] { STEPPROF_WAIT("in a lambda"); }();
  templated_layer(1);
  templated_layer(1.0);
}

SCENARIO(argument_types) {
  enum class Split : std::uint8_t { kTrain, kTest };
  STEPPROF_STEP(0);
  STEPPROF_SCOPE("numbers", "least", std::numeric_limits<std::int64_t>::min(), "most",
                 std::numeric_limits<std::uint64_t>::max(), "real", 0.25F, "flag", true);
  const char* null = nullptr;
  STEPPROF_SCOPE("texts", "literal", "a", "temporary", std::string(40, 'b'), "view", std::string_view("cde", 2), "null",
                 null);
  STEPPROF_SCOPE("others", "split", Split::kTest, "long", std::string(1000, 'x'));
}

SCENARIO(run_time_names) {
  STEPPROF_STEP(0);
  for (const auto kind :
       {stepprof::Kind::kCompute, stepprof::Kind::kInput, stepprof::Kind::kWait, stepprof::Kind::kAside}) {
    std::string name = "a name too long to lie within the string " + std::to_string(static_cast<int>(kind));
    const stepprof::Scope scope(name, kind);
    name.assign(name.size(), '?');
  }
  const stepprof::Scope by_default("by default");
}

SCENARIO(counts) {
  for (int n = 0; n < 3; ++n) {
    {
      STEPPROF_STEP(n);
      STEPPROF_COUNT("tokens", 1);
      STEPPROF_COUNT("tokens", 2.5);
      safety::on_threads(2, [](int) { STEPPROF_COUNT("tokens", 10); });
    }
    STEPPROF_COUNT("tokens", 100);
  }
}

SCENARIO(labels) {
  for (const std::int64_t label : {std::int64_t{5}, std::int64_t{5}, std::int64_t{-3}, std::int64_t{1} << 40U}) {
    STEPPROF_STEP(label);
  }
}
