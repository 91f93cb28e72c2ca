// Loops that fill the viewer's other pages, with ordinary text and with any bytes at all.
#include <pthread.h>

#include <cstdint>
#include <fstream>
#include <limits>
#include <overview/own_clock.hpp>
#include <sstream>
#include <thread>

namespace overview {

void optimize() {
  STEPPROF_FUNCTION();
  harness::sleep_ms(1);
}

SCENARIO(every_feature) {
  timed_steps(0, kSteps, [n = 0](OwnClock& clock) mutable {
    {
      TIMED(clock.input, STEPPROF_INPUT("next batch"));
      std::thread([] {
        pthread_setname_np(pthread_self(), "loader");
        STEPPROF_INPUT("decode");
        harness::sleep_ms(4);
      }).join();
    }
    {
      STEPPROF_SCOPE("forward");
      harness::sleep_ms(1);
      for (int i = 0; i < 2; ++i) {
        STEPPROF_SCOPE("layer", "index", i, "scale", 0.5, "frozen", i == 0, "type", "dense");
        harness::sleep_ms(2);
      }
    }
    {
      TIMED(clock.other, STEPPROF_WAIT("all-reduce"));
      harness::sleep_ms(0.1);
    }
    optimize();
    STEPPROF_COUNT("tokens", 600);
    STEPPROF_COUNT("tokens", 400);
    STEPPROF_VALUE("loss", 8 - 0.5 * n++);
  });
}

SCENARIO(extreme_numbers) {
  using Real = std::numeric_limits<double>;
  timed_steps(0, 3, [](OwnClock& clock) {
    STEPPROF_SCOPE("integers", "least", INT64_MIN, "most", UINT64_MAX);
    STEPPROF_SCOPE("reals", "nan", Real::quiet_NaN(), "up", Real::infinity(), "down", -Real::infinity());
    for (const double loss : {1.0, Real::quiet_NaN(), Real::infinity()}) STEPPROF_VALUE("loss", loss);
    load_and_train(clock);
  });
}

// Uses the content of each file that is named as a thread's name, a scope of each kind, a key and a value.
SCENARIO(texts) {
  std::vector<std::string> texts;
  for (const std::string& path : arguments) {
    std::ostringstream content;
    content << std::ifstream(path).rdbuf();
    texts.push_back(content.str());
  }
  timed_steps(0, 4, [&texts](OwnClock& clock) {
    for (std::size_t i = 0; i < texts.size(); ++i) {
      const std::string& text = texts[i];
      { STEPPROF_SCOPE("pair", "which", i, "text", text, text, 5); }
      { const stepprof::Scope scope(text); }
      { TIMED(clock.input, const stepprof::Scope scope(text, stepprof::Kind::kInput)); }
      { TIMED(clock.other, const stepprof::Scope scope(text, stepprof::Kind::kWait)); }
      { TIMED(clock.other, const stepprof::Scope scope(text, stepprof::Kind::kAside)); }
    }
    STEPPROF_COUNT("<b>\"count\"\xFF\x1B[2J\\", 1);
    STEPPROF_VALUE("<b>\"value\"\xFF\0\n\\", 1);
    load_and_train(clock);
  });
  for (const std::string& text : texts) {
    std::thread([&text] {
      pthread_setname_np(pthread_self(), text.substr(0, 15).c_str());
      STEPPROF_SCOPE("on a thread");
    }).join();
  }
}

}  // namespace overview
