#include <gtest/gtest.h>

#include <stepprof/detail/sources/stacks/function_names.hpp>
#include <stepprof/detail/sources/stacks/pace.hpp>
#include <stepprof/detail/sources/stacks/stack_table.hpp>

namespace stepprof::detail::stacks {
namespace {

TEST(FunctionName, KeepsOnlyWhatNamesTheFunction) {
  const std::pair<const char*, const char*> cases[] = {
      {"Loader::next(int, char const*) const &", "Loader::next"},
      {"std::vector<int> const& sum<float, 3>(float (*)(int))", "sum<float, 3>"},
      {"(anonymous namespace)::Model::name[abi:cxx11]()", "Model::name"},
      {"train(int) const::{lambda(int)#1}::operator()(int) const", "train::{lambda(int)#1}::operator()"},
      {"bool operator< <int>(A<int>, A<int>)", "operator<<int>"},
      {"Ptr::operator->()", "Ptr::operator->"},
      {"operator new[](unsigned long)", "operator new[]"},
      {"Flag::operator bool() const", "Flag::operator bool"},
      {"operators::add(int)", "operators::add"},
      {"decltype ((a)+(b)) add<((1)>(2))>(int)", "add<((1)>(2))>"},
      {"matmul_forward", "matmul_forward"},
  };
  for (const auto& [demangled, name] : cases) EXPECT_EQ(function_name(demangled, ""), name);
  EXPECT_EQ(function_name("void gemm<" + std::string(300, 'x') + ">::run(int)", ""), "gemm<...>::run");
  EXPECT_EQ(function_name("step(int)", ".isra.0.cold"), "step");
  EXPECT_EQ(function_name("step(int)", "._omp_fn.1"), "step._omp_fn.1");
  EXPECT_EQ(function_name("a\033\xff", ""), "a \xEF\xBF\xBD");
}

TEST(FunctionName, TellsTheProgramsOwnFromTheSystems) {
  EXPECT_TRUE(is_own_function({"Loader::next", "train"}, "/usr/lib/app/train"));
  EXPECT_TRUE(is_own_function({"load", "libdata.so"}, "/opt/app/libdata.so"));
  EXPECT_FALSE(is_own_function({"gzread", "libz.so.1"}, "/usr/lib/libz.so.1"));
  EXPECT_FALSE(is_own_function({"wait", "libstdc++.so.6"}, "/opt/conda/lib/libstdc++.so.6"));
  EXPECT_FALSE(is_own_function({"std::mutex::lock", "train"}, "/opt/train"));
  EXPECT_FALSE(is_own_function({"read", "train"}, "/opt/train"));
}

TEST(StackTable, KeepsRoomForInnermostFunctionsWhenFull) {
  StackTable table(16);
  CodePlace places[] = {{1, 0}, {2, 0}};
  const std::uint32_t first = table.add_stack(places, 2);
  EXPECT_EQ(table.entry(table.entry(first).caller).place.address, 2U);
  while (table.add_stack(places, 2) != kNoIndex) places[0].address += 2;
  EXPECT_NE(table.add_stack(places, 1), kNoIndex);
  places[0].address = 1;
  EXPECT_EQ(table.add_stack(places, 2), first);
}

Pace pace_after(int rounds, std::size_t active, bool is_running) {
  Pace pace(true, 1);
  for (int i = 0; i < rounds; ++i) pace.count_round(pace.round_ns(), active, is_running);
  return pace;
}

TEST(Pace, SlowsDownWhereSamplingDelaysTheStep) {
  EXPECT_EQ(pace_after(50, 1, true).round_ns(), Pace::kShortestPeriod);
  EXPECT_EQ(pace_after(1000, 1, true).round_ns(), Pace::kLongestRound);
  EXPECT_EQ(pace_after(1000, 1, false).round_ns(), 10 * kMillisecond);
  EXPECT_GT(pace_after(50, 40, true).running_ns(), 75 * kMillisecond);
}

TEST(Pace, FitsANewThreadsPeriodToHowLongOthersHaveLived) {
  Pace pace(false, 1);
  EXPECT_EQ(pace.first_running_ns(), Pace::kLongestRound / 8);
  for (int thread = 0; thread < 3; ++thread) pace.count_short_life(5 * kMillisecond);
  EXPECT_NEAR(to_double(pace.first_running_ns()), 1e6, 1e5);
  pace.count_young_thread(60 * kMillisecond);
  EXPECT_EQ(pace.first_running_ns(), 10 * kMillisecond);
  for (int thread = 0; thread < 3; ++thread) pace.count_short_life(0);
  EXPECT_EQ(pace.first_running_ns(), Pace::kShortestPeriod / 8);
}

TEST(Pace, VariesAroundThePeriod) {
  Pace pace(true, 1);
  std::vector<Nanos> periods(1000);
  for (Nanos& period : periods) period = pace.varied(3000);
  std::sort(periods.begin(), periods.end());
  EXPECT_NEAR(to_double(periods[0]), 2000, 50);
  EXPECT_NEAR(to_double(periods[500]), 3000, 100);
  EXPECT_NEAR(to_double(periods[999]), 4000, 50);
}

}  // namespace
}  // namespace stepprof::detail::stacks
