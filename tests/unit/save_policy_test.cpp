#include <gmock/gmock.h>

#include <stepprof/detail/recorder/records/save_policy.hpp>
#include <vector>

namespace stepprof::detail {
namespace {

std::vector<Nanos> seconds_of_saves(bool grows, bool has_open_span = false) {
  SavePolicy policy(60 * kSecond);
  std::vector<Nanos> saves;
  for (Nanos age = 0; age <= 250 * kSecond; age += kSecond / 2) {
    const SavePolicy::Progress progress{age, true, grows ? static_cast<std::uint64_t>(age) : 1, has_open_span};
    if (!policy.is_due(progress)) continue;
    policy.note_save(progress);
    saves.push_back(age / kSecond);
  }
  return saves;
}

TEST(SavePolicy, DoublesUpToItsLongestIntervalWhileTheCaptureGrows) {
  EXPECT_THAT(seconds_of_saves(true), testing::ElementsAre(0, 1, 2, 4, 8, 16, 32, 64, 124, 184, 244));
  EXPECT_THAT(seconds_of_saves(false), testing::ElementsAre(0));
  EXPECT_EQ(seconds_of_saves(false, true), seconds_of_saves(true));
}

TEST(SavePolicy, WaitsPastItsLongestIntervalOnlyIfSavingIsCostly) {
  const auto saves_with = [](std::uint64_t records) {
    SavePolicy policy(2 * kSecond);
    std::vector<Nanos> seconds;
    for (Nanos age = 0; age <= 12 * kSecond; age += kSecond) {
      const SavePolicy::Progress progress{age, true, static_cast<std::uint64_t>(age), false, records};
      if (!policy.is_due(progress)) continue;
      policy.note_save(progress);
      seconds.push_back(age / kSecond);
    }
    return seconds;
  };
  EXPECT_THAT(saves_with(50000), testing::ElementsAre(0, 1, 2, 4, 6, 8, 10, 12));
  EXPECT_THAT(saves_with(1000000), testing::ElementsAre(0, 1, 2, 4, 8));
}

TEST(SavePolicy, SavesTheFirstStepAtOnceHoweverLateItComes) {
  SavePolicy policy(60 * kSecond);
  EXPECT_FALSE(policy.is_due({kSecond / 2, false, 1}));
  policy.note_save({40 * kSecond, false, 1});
  EXPECT_FALSE(policy.is_due({41 * kSecond, false, 2}));
  EXPECT_TRUE(policy.is_due({41 * kSecond, true, 2}));
}

TEST(SavePolicy, AStallIsTenUsualStepsButAtLeastThreeSeconds) {
  EXPECT_EQ(stall_after(2 * kSecond, kMillisecond).quiet_ns, 0);
  EXPECT_EQ(stall_after(3 * kSecond, kMillisecond).quiet_ns, 3 * kSecond);
  EXPECT_EQ(stall_after(19 * kSecond, 2 * kSecond).quiet_ns, 0);
  EXPECT_EQ(stall_after(59 * kSecond, 0).quiet_ns, 0);
}

TEST(SavePolicy, AStalledJobIsSavedEverMoreRarely) {
  StallPolicy policy;
  std::vector<Nanos> saves;
  for (Nanos quiet = 0; quiet <= 40 * kSecond; quiet += kSecond) {
    const Stall stall = stall_after(quiet, kMillisecond);
    if (policy.is_due(stall)) saves.push_back(quiet / kSecond);
    policy.advance(stall);
  }
  EXPECT_THAT(saves, testing::ElementsAre(3, 7, 11, 15, 19, 24, 31, 39));
}

}  // namespace
}  // namespace stepprof::detail
