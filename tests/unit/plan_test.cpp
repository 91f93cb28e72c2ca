#include <gmock/gmock.h>

#include <stepprof/detail/recorder/config/plan.hpp>

namespace stepprof::detail {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

// The plan in one spelling, or the problem.
std::string plan_read_from(std::string_view text) {
  std::string problem;
  const auto plan = parse_plan(text, problem);
  if (!plan) return problem;
  std::string read = plan->off ? "off" : plan->is_manual() ? "manual" : "";
  for (const Window& window : plan->windows) {
    read += window.is_auto         ? "auto "
            : window.end == kNever ? "all "
                                   : testing::PrintToString(std::vector{window.first, window.end, window.period}) + ' ';
  }
  if (plan->last > 0) read += "last " + std::to_string(plan->last) + ' ';
  if (plan->slow_factor > 0) read += "slow " + testing::PrintToString(plan->slow_factor);
  return std::string(trimmed(read));
}

TEST(Plan, ReadsEveryForm) {
  for (const char* word : {"auto", "all", "manual", "off"}) EXPECT_EQ(plan_read_from(word), word);
  EXPECT_EQ(plan_read_from("10:60"), "{ 10, 60, 0 }");
  EXPECT_EQ(plan_read_from("10:60/1000"), "{ 10, 60, 1000 }");
  EXPECT_EQ(plan_read_from("10:60/50"), "{ 10, 60, 50 }");
  EXPECT_EQ(plan_read_from("last:100000"), "last 100000");
  EXPECT_EQ(plan_read_from("slow:3x"), "slow 3");
  EXPECT_EQ(plan_read_from("slow:1.05x"), "slow 1.05");
}

TEST(Plan, CombinesFormsInAnyOrder) {
  EXPECT_EQ(plan_read_from("slow:3x,0:5,last:7,auto,8:9/10"), "{ 0, 5, 0 } auto { 8, 9, 10 } last 7 slow 3");
}

TEST(Plan, ARepeatedFormKeepsWhatCapturesMore) {
  EXPECT_EQ(plan_read_from("last:9,last:5,slow:2x,slow:4x"), "last 9 slow 2");
}

TEST(Plan, ForgivesSpacesCaseAndLeadingZeros) {
  EXPECT_EQ(plan_read_from(" 010 : 60 / 1000 ,\tLAST: 200 , Slow : 3 X\r\n"), "{ 10, 60, 1000 } last 200 slow 3");
  EXPECT_EQ(plan_read_from(" OFF\n"), "off");
  EXPECT_EQ(plan_read_from("Manual "), "manual");
}

TEST(Plan, NamesWhatItCannotReadAndListsTheForms) {
  for (const std::string bad :
       {"10", "10-60", "10..60", "10:", ":60", "-5:10", "10:60:2", "10:60/", "10:60/5/5", "1 0:60", "1e3:2e3",
        "10:60 70:80", "10:60;70:80", "[10:60]", "on", "99999999999999999999:1"}) {
    EXPECT_THAT(plan_read_from("auto, " + bad), AllOf(StartsWith('"' + bad + "\" "), HasSubstr("10:60/1000")));
  }
}

TEST(Plan, ShowsTheValidFormOfAPartThatItRecognises) {
  const std::pair<std::string, const char*> mistakes[] = {
      {"10:10", "10:11"},          {"60:10", "10:11"},       {"10:60/49", "10:60/1000"},
      {"10:60/0", "10:60/1000"},   {"last", "last:200"},     {"last:0", "last:200"},
      {"last:100001", "last:200"}, {"last:2k", "last:200"},  {"slow", "slow:3x"},
      {"slow:3", "slow:3x"},       {"slow:1x", "slow:3x"},   {"slow:x", "slow:3x"},
      {"slow:1.2.3x", "slow:3x"},  {"slow:300%", "slow:3x"}, {"off", "alone"},
      {"manual", "alone"}};
  for (const auto& [bad, form] : mistakes) {
    EXPECT_THAT(plan_read_from(bad + ",all"), AllOf(StartsWith('"' + bad + "\" "), HasSubstr(form)));
  }
}

TEST(Plan, TakesSixteenWindowsAndNoMore) {
  std::string list = "0:1";
  for (int i = 1; i < 16; ++i) list += ",0:1";
  EXPECT_THAT(plan_read_from(list + ",last:5"), testing::EndsWith("last 5"));
  EXPECT_THAT(plan_read_from(list + ",7:8"), AllOf(StartsWith("\"7:8\""), HasSubstr("at most 16")));
}

}  // namespace
}  // namespace stepprof::detail
