// Steps that move between threads, and slips in marking a loop. None may falsify the other steps in silence.
#include <stepprof/stepprof.h>
#include <sys/wait.h>

#include <memory>
#include <safety/support.hpp>

namespace {

void run_batch(int n, double ms) {
  STEPPROF_STEP(n);
  STEPPROF_COUNT("samples", 32);
  harness::sleep_ms(ms);
}

stepprof::Kind kind_named(const std::string& name) {
  return name == "input"   ? stepprof::Kind::kInput
         : name == "wait"  ? stepprof::Kind::kWait
         : name == "aside" ? stepprof::Kind::kAside
                           : stepprof::Kind::kCompute;
}

}  // namespace

// Two epochs, whose numbers start again.
SCENARIO(steps_on_a_pool) {
  std::atomic<int> turn{0};
  safety::on_threads(4, [&turn](int worker) {
    for (int n = worker; n < 60; n += 4, ++turn) {
      safety::await([&] { return turn == n; });
      run_batch(n % 30, 0.2);
    }
  });
}

// The argument is the kind of scope that the trainer is in meanwhile, or "nothing".
SCENARIO(evaluator_beside_the_trainer) {
  const auto evaluate = [] {
    std::thread([] {
      for (int n = 0; n < 5; ++n) run_batch(n, 0.1);
    }).join();
  };
  for (int n = 100; n < 110; ++n) {
    run_batch(n, 0.1);
    if (n != 105) continue;
    const stepprof::Scope meanwhile("checkpoint", kind_named(arguments.at(0)));
    evaluate();
  }
}

SCENARIO(scope_ends_on_another_thread) {
  for (int n = 0; n < 10; ++n) {
    STEPPROF_STEP(n);
    if (n == 3) {
      auto fetch = std::make_unique<stepprof::Scope>("fetch", kind_named(arguments.at(0)));
      std::thread([&fetch] { fetch.reset(); }).join();
    }
    harness::sleep_ms(1);
  }
}

SCENARIO(step_ends_on_another_thread) {
  for (int n = 0; n < 5; ++n) {
    stepprof::begin_step(n);
    std::thread([] { stepprof::end_step(); }).join();
  }
}

// The arguments are the kind of the scope, and "once" if only the faulty step has it.
SCENARIO(missed_pop) {
  for (int n = 0; n < 10; ++n) {
    stepprof_begin_step(n);
    if (n == 3 || arguments.size() == 1) {
      stepprof_push(static_cast<int>(kind_named(arguments.at(0))), "leaky");
      if (n != 3) stepprof_pop();
    }
    {
      STEPPROF_C_SCOPE(STEPPROF_KIND_COMPUTE, "update");
      harness::sleep_ms(1);
    }
    stepprof_end_step();
  }
}

// Where only the beginnings of steps are marked, these pushes all lie inside the step before them.
SCENARIO(pushes_across_steps) {
  stepprof_start(nullptr, nullptr);
  for (int epoch = 0, n = 0; epoch < 2; ++epoch) {
    stepprof_push(STEPPROF_KIND_COMPUTE, "epoch");
    for (int batch = 0; batch < 4; ++batch) {
      stepprof_push(STEPPROF_KIND_INPUT, "load");
      stepprof_begin_step(n++);
      stepprof_pop();
      harness::spin_ms(0.01);
    }
    stepprof_pop();
    stepprof_push(STEPPROF_KIND_ASIDE, "validation");
    for (int batch = 0; batch < 3; ++batch) stepprof_begin_step(batch);
    stepprof_pop();
  }
  stepprof_end_step();
}

SCENARIO(unknown_kind) {
  for (int n = 0; n < 3; ++n) {
    STEPPROF_STEP(n);
    STEPPROF_C_SCOPE(9, "load");
  }
}

SCENARIO(input_without_braces) {
  for (int n = 0; n < 5; ++n) {
    STEPPROF_STEP(n);
    STEPPROF_INPUT("load");
    STEPPROF_SCOPE("work");
    harness::sleep_ms(50);
  }
}

SCENARIO(aside_without_braces) {
  STEPPROF_ASIDE("load checkpoint");
  safety::train(0, 50);
}

SCENARIO(steps_only_after_stop) {
  stepprof::stop();
  safety::train(0, 7);
}

// The argument is when it forks. The child ends as Python's workers do.
SCENARIO(worker_process) {
  if (arguments.at(0) == "late") safety::train(0, 3);
  const pid_t child = ::fork();
  if (child == 0) {
    safety::train(0, 5);
    ::_exit(0);
  }
  ::waitpid(child, nullptr, 0);
}

SCENARIO(start_and_train) {
  harness::tell({{"ok", stepprof::start().ok() ? 1 : 0}});
  safety::train(0, 3);
}
