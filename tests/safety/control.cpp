// begin_step(), end_step(), start() and stop().
#include <cstdio>
#include <safety/support.hpp>

namespace {

void tell_result(const stepprof::Result& result) {
  harness::tell({{"ok", result.ok()}, {"files", static_cast<double>(result.files.size())}});
  if (!result.ok()) std::printf("error: %s\n", result.error.c_str());
  for (const std::string& file : result.files) {
    if (::access(file.c_str(), R_OK) == 0) std::printf("file: %s\n", file.c_str());
  }
}

// From words such as "steps=1:3".
stepprof::Options options_from(const harness::Arguments& words) {
  stepprof::Options options;
  for (const std::string& word : words) {
    const std::string field = word.substr(0, word.find('='));
    const std::string value = word.substr(field.size() + 1);
    if (field == "logdir") options.logdir = value;
    if (field == "steps") options.steps = value;
    if (field == "run") options.run = value;
    if (field == "rank") options.rank = std::stoi(value);
    if (field == "max_events") options.max_events = std::stoll(value);
    if (field == "max_mb") options.max_mb = std::stoll(value);
    if (field == "summary") options.summary = value;
  }
  return options;
}

}  // namespace

SCENARIO(callbacks) {
  stepprof::end_step();
  stepprof::begin_step(10);
  stepprof::begin_step(11);
  stepprof::end_step();
  stepprof::end_step();
  { STEPPROF_SCOPE("between"); }
  {
    STEPPROF_STEP(12);
    stepprof::end_step();
    STEPPROF_SCOPE("still in the block's step");
  }
  stepprof::begin_step(13);
}

SCENARIO(with_options) {
  tell_result(stepprof::start(options_from(arguments)));
  safety::train(0, 6);
  tell_result(stepprof::stop());
}

SCENARIO(restarts) {
  safety::train(0, 2);
  tell_result(stepprof::start(options_from({"logdir=second", "steps=1:3"})));
  safety::train(10, 14);
  tell_result(stepprof::stop());
  safety::train(20, 22);
  tell_result(stepprof::stop());
  tell_result(stepprof::start(options_from({"logdir=third"})));
  safety::train(30, 32);
}

SCENARIO(bad_restart) {
  safety::train(0, 2);
  tell_result(stepprof::start(options_from({"steps=soon"})));
  safety::train(2, 4);
}

SCENARIO(stop_inside_a_step) {
  safety::train(0, 2);
  {
    STEPPROF_STEP(2);
    STEPPROF_ASIDE("open across both calls");
    tell_result(stepprof::stop());
    tell_result(stepprof::start(options_from({"logdir=second"})));
  }
  safety::train(3, 5);
}
