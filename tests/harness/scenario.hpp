// A test program is a set of scenarios. `program NAME ARGUMENTS...` runs one, and pytest judges what it leaves.
#pragma once

#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

namespace harness {

using Arguments = std::vector<std::string>;

bool add_scenario(const char* name, void (*run)(const Arguments&)) noexcept;

// The program's own clock, which a profile's figures are compared with: a busy machine stretches both alike.
double now_ms();

// These two return how long they really took.
double sleep_ms(double duration);
double spin_ms(double duration);

// One line of JSON on stdout, written at once. Outcome.facts holds them.
void tell(std::initializer_list<std::pair<const char*, double>> facts);

}  // namespace harness

#define SCENARIO(name)                                                               \
  static void scenario_##name(const ::harness::Arguments&);                          \
  static const bool kAdded_##name = ::harness::add_scenario(#name, scenario_##name); \
  static void scenario_##name([[maybe_unused]] const ::harness::Arguments& arguments)
