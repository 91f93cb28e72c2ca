#include <gtest/gtest.h>

#include <stepprof/detail/front/open_spans.hpp>
#include <string>
#include <vector>

namespace stepprof::detail {

class OpenSpansOfAThread : public testing::Test {
 protected:
  static constexpr Site kSite{"wait", 4, "", 0, Kind::kWait, false};

  std::vector<OpenSpan> read() const {
    std::vector<OpenSpan> open;
    spans.read([&open](const OpenSpan& span) { open.push_back(span); });
    return open;
  }

  static std::string name_in(const OpenSpan& span) {
    return {reinterpret_cast<const char*>(span.name), static_cast<std::size_t>(span.label)};
  }

  OpenSpans spans;
};

TEST_F(OpenSpansOfAThread, ShowUntilWithdrawnInAnyOrder) {
  const std::uint8_t first = spans.publish(10, &kSite);
  const std::uint8_t second = spans.publish(20, &kSite, -7);
  spans.withdraw(first);
  const auto open = read();
  ASSERT_EQ(open.size(), 1U);
  EXPECT_EQ(open[0].begin, 20U);
  EXPECT_EQ(open[0].site, &kSite);
  EXPECT_EQ(open[0].label, -7);
  EXPECT_EQ(open[0].kind, Kind::kWait);
  spans.withdraw(second);
  EXPECT_TRUE(read().empty());
}

TEST_F(OpenSpansOfAThread, CopyARunTimeNameUpToTheirRoom) {
  spans.withdraw(spans.publish(5, &kSite));
  spans.publish(10, Kind::kInput, std::string("short"));
  spans.publish(20, Kind::kAside, std::string(200, 'x'));
  const auto open = read();
  ASSERT_EQ(open.size(), 2U);
  EXPECT_EQ(open[0].site, nullptr);
  EXPECT_EQ(open[0].kind, Kind::kInput);
  EXPECT_EQ(name_in(open[0]), "short");
  EXPECT_EQ(name_in(open[1]), std::string(sizeof(OpenSpan::name), 'x'));
}

TEST_F(OpenSpansOfAThread, KeepTheOutermostWhenAllSlotsAreTaken) {
  for (Ticks begin = 1; begin <= OpenSpans::kNone; ++begin) EXPECT_NE(spans.publish(begin, &kSite), OpenSpans::kNone);
  EXPECT_EQ(spans.publish(100, &kSite), OpenSpans::kNone);
  EXPECT_EQ(spans.publish(101, Kind::kInput, "named"), OpenSpans::kNone);
  spans.withdraw(OpenSpans::kNone);
  ASSERT_EQ(read().size(), OpenSpans::kNone);
  EXPECT_EQ(read().back().begin, OpenSpans::kNone);
  spans.withdraw(3);
  EXPECT_EQ(spans.publish(102, &kSite), 3);
}

}  // namespace stepprof::detail
