#include <gtest/gtest.h>

#include <stepprof/detail/os/clock_choice.hpp>
#include <stepprof/detail/recorder/clock/calibration.hpp>
#include <stepprof/detail/sources/scopes/off_cpu.hpp>
#include <stepprof/detail/sources/stacks/job_thread_time.hpp>

namespace stepprof::detail {
namespace {

TEST(ClockChoice, TheCycleCounterIsAWholeWordOfTheKernelsList) {
  EXPECT_TRUE(os::lists_cycle_counter("kvm-clock tsc acpi_pm \n"));
  EXPECT_TRUE(os::lists_cycle_counter("tsc\n"));
  EXPECT_FALSE(os::lists_cycle_counter("hyperv_clocksource_tsc_page acpi_pm \n"));
}

// Four ticks to a nanosecond, but for a pause in which only the ticks go on.
double rate_after_pause_at(int paused_round) {
  ClockReading now{1000, 0};
  Calibration calibration(now);
  for (int round = 0; round < 10; ++round) {
    now = {now.ticks + 40 * kMillisecond + (round == paused_round ? 12 * kSecond : 0), now.nanos + 10 * kMillisecond};
    calibration.add(now);
  }
  return calibration.ns_per_tick();
}

TEST(Calibration, LeavesASuspendOutWheneverItComes) {
  for (const int round : {-1, 0, 1, 5, 9}) EXPECT_DOUBLE_EQ(rate_after_pause_at(round), 0.25) << round;
}

TEST(Calibration, SurvivesACounterThatStartsAgain) {
  Calibration calibration({4 * kSecond, 0});
  calibration.add({8 * kSecond, kSecond});
  calibration.add({0, 2 * kSecond});
  EXPECT_DOUBLE_EQ(calibration.ns_per_tick(), 0.25);
}

TEST(OffCpuClock, SplitsTimeOffTheCpuByPhaseAndByCause) {
  OffCpuClock clock;
  clock.advance(Kind::kInput, 1000, 100, 200, [](std::int64_t) { return std::int64_t{0}; });
  clock.advance(Kind::kCompute, 1000, 400, 200, [](std::int64_t) { return std::int64_t{250}; });
  EXPECT_EQ(clock.totals().all, (std::array<Ticks, 4>{600, 900, 0, 0}));
  EXPECT_EQ(clock.totals().runnable, (std::array<Ticks, 4>{250, 0, 0, 0}));
}

TEST(OffCpuClock, AsksSeldomAndLosesLittleOfManyShortWaits) {
  OffCpuClock clock;
  std::int64_t waited = 0;
  int asked = 0;
  for (int step = 0; step < 1000; ++step) {
    waited += 10;
    clock.advance(Kind::kCompute, 100, 90, 200, [&](std::int64_t) { return ++asked, std::exchange(waited, 0); });
  }
  EXPECT_EQ(asked, 50);
  EXPECT_GE(clock.totals().runnable[0], 9800U);
}

TEST(OffCpuClock, AsksEvenLessWhileCoresAreFreeAndStillCountsEveryWait) {
  OffCpuClock clock;
  std::int64_t waited = 0;
  int asked = 0;
  const auto play = [&](std::int64_t wait) {
    for (int step = 0; step < 1000; ++step) {
      waited += wait;
      clock.advance(Kind::kInput, 1000, 500, 200, [&](std::int64_t) { return ++asked, std::exchange(waited, 0); });
    }
  };
  play(10);
  EXPECT_LT(std::exchange(asked, 0), 60);
  EXPECT_NEAR(to_double(clock.totals().runnable[index_of(Kind::kInput)]), 10000, 200);
  play(200);
  EXPECT_GT(asked, 970);
  EXPECT_NEAR(to_double(clock.totals().runnable[index_of(Kind::kInput)]), 210000, 4000);
}

TEST(OffCpuClock, ACoarseCpuClockAddsNoBlocking) {
  OffCpuClock clock;
  for (int step = 0; step < 100; ++step)
    clock.advance(Kind::kCompute, 100, step % 10 == 0 ? 1000 : 0, 200, [](std::int64_t) { return std::int64_t{0}; });
  EXPECT_EQ(clock.totals().all[0], 0U);
}

TEST(JobThreadTime, KeepsBlockingBetweenStepsOutOfThem) {
  using stacks::LoopPart;
  stacks::JobThreadTime job;
  for (int reading = 0; reading < 1000; ++reading) {
    const bool is_between = reading % 4 == 0;
    job.add(40 * kMillisecond, 20 * kMillisecond, 10 * kMillisecond,
            is_between ? LoopPart::kBetweenSteps : LoopPart::kWork, is_between);
  }
  const ThreadTime time = job.per_step({30, 0, 10});
  EXPECT_NEAR(time.blocked, 0, 0.1);
  EXPECT_NEAR(time.running(), 20, 0.1);
  EXPECT_NEAR(time.runnable, 10, 0.1);
}

}  // namespace
}  // namespace stepprof::detail
