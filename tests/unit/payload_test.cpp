#include <gtest/gtest.h>

#include <limits>
#include <stepprof/detail/front/block_pool.hpp>
#include <stepprof/detail/front/payload.hpp>
#include <string>
#include <vector>

namespace stepprof::detail {

class PayloadFields : public testing::Test {
 protected:
  template <class... Pairs>
  std::vector<Field> round_trip(const Pairs&... pairs) {
    Payload<payload_capacity<Pairs...>()> payload;
    payload.add_pairs(pairs...);
    EXPECT_LE(payload.size(), payload_capacity<Pairs...>());
    words.resize(payload.size());
    payload.copy_to(words.data());
    std::vector<Field> fields;
    const Word* at = words.data();
    while (at < words.data() + words.size()) fields.push_back(take_field(at));
    EXPECT_EQ(at, words.data() + words.size());
    return fields;
  }

  std::vector<Word> words;
};

TEST_F(PayloadFields, NumbersKeepTheirTypeAndBits) {
  const auto fields = round_trip("a", std::int8_t{-1}, "b", std::numeric_limits<Word>::max(), "c", 0.5F, "d", true);
  ASSERT_EQ(fields.size(), 4U);
  EXPECT_EQ(fields[0].type, FieldType::kSigned);
  EXPECT_EQ(static_cast<std::int64_t>(fields[0].bits()), -1);
  EXPECT_EQ(fields[1].type, FieldType::kUnsigned);
  EXPECT_EQ(fields[1].bits(), std::numeric_limits<Word>::max());
  EXPECT_EQ(fields[2].type, FieldType::kDouble);
  EXPECT_EQ(bit_copy<double>(fields[2].bits()), 0.5);
  EXPECT_EQ(fields[3].type, FieldType::kBool);
  EXPECT_EQ(fields[3].key, "d");
}

TEST_F(PayloadFields, TextOfEveryLengthSurvivesUpToTheCut) {
  std::string text;
  for (; text.size() < kMaxTextBytes + 10; text += static_cast<char>(text.size())) {
    const auto fields = round_trip(text, text, "after", 1);
    ASSERT_EQ(fields.size(), 2U);
    EXPECT_EQ(fields[0].key, text.substr(0, kMaxTextBytes));
    EXPECT_EQ(fields[0].value, text.substr(0, kMaxTextBytes));
    EXPECT_EQ(fields[1].key, "after");
  }
}

TEST_F(PayloadFields, TheLargestFitsABlock) {
  const std::string text(1000, 'x');
  EXPECT_EQ(round_trip(text, text, text, text, text, text, text, text).size(), kMaxArguments);
  EXPECT_LE(kScopeHeadWords + words.size(), words_in_block(kSmallBlockBytes));
}

TEST(CutText, StopsAtTheNulTheEndOfAnArrayOrTheCut) {
  const char buffer[16] = "ab";
  EXPECT_EQ(cut_text(buffer), "ab");
  const struct {
    char unterminated[2];
    char beyond;
  } packed{{'a', 'b'}, 'c'};
  EXPECT_EQ(cut_text(packed.unterminated), "ab");
  EXPECT_EQ(cut_text(std::string(1000, 'x').c_str()).size(), kMaxTextBytes);
  EXPECT_EQ(cut_text(static_cast<const char*>(nullptr)), "(null)");
}

}  // namespace stepprof::detail
