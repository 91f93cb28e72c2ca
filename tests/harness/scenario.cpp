#include <chrono>
#include <cstdio>
#include <harness/scenario.hpp>
#include <thread>

namespace harness {
namespace {

struct Scenario {
  const char* name;
  void (*run)(const Arguments&);
};

std::vector<Scenario>& scenarios() {
  static std::vector<Scenario> all;
  return all;
}

}  // namespace

bool add_scenario(const char* name, void (*run)(const Arguments&)) noexcept {
  scenarios().push_back({name, run});
  return true;
}

double now_ms() {
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double sleep_ms(double duration) {
  const double begin = now_ms();
  std::this_thread::sleep_for(std::chrono::duration<double, std::milli>(duration));
  return now_ms() - begin;
}

double spin_ms(double duration) {
  const double begin = now_ms();
  while (now_ms() < begin + duration) {
  }
  return now_ms() - begin;
}

void tell(std::initializer_list<std::pair<const char*, double>> facts) {
  std::string members;
  for (const auto& [name, value] : facts) {
    members += (members.empty() ? "\"" : ", \"") + std::string(name) + "\": " + std::to_string(value);
  }
  std::printf("{%s}\n", members.c_str());
  std::fflush(stdout);
}

}  // namespace harness

int main(int argc, char** argv) {
  const harness::Arguments words(argv + 1, argv + argc);
  for (const auto& scenario : harness::scenarios()) {
    if (words.empty() || words[0] != scenario.name) continue;
    scenario.run({words.begin() + 1, words.end()});
    return 0;
  }
  std::fputs("Name one of these scenarios:\n", stderr);
  for (const auto& scenario : harness::scenarios()) std::fprintf(stderr, "  %s\n", scenario.name);
  return 2;
}
