#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <stepprof/detail/front/record_queue.hpp>
#include <vector>

namespace stepprof::detail {

// Its records hold consecutive numbers, so whatever is lost, repeated or reordered shows.
class QueueOfThreeBlocks : public testing::Test {
 protected:
  QueueOfThreeBlocks() { pool.limit_to(3 * kSmallBlockBytes); }

  bool push(std::size_t words) {
    Word* record = queue.reserve(words);
    if (record == nullptr) return false;
    std::iota(record, record + words, written);
    written += words;
    queue.commit(record + words);
    return true;
  }

  void drain_to(const Word* position) {
    queue.drain(position, [this](const Word* begin, const Word* end) {
      EXPECT_LT(begin, end);
      EXPECT_TRUE(std::all_of(begin, end, [this](Word word) { return word == read++; }));
    });
  }

  static constexpr std::size_t kBlockWords = words_in_block(kSmallBlockBytes);

  std::vector<Word> memory = std::vector<Word>(3 * kSmallBlockBytes / sizeof(Word));
  BlockPool pool{memory.data(), 3 * kSmallBlockBytes};
  RecordQueue queue{pool};
  Word written = 0;
  Word read = 0;
};

TEST_F(QueueOfThreeBlocks, ShowsNoRecordBeforeItsCommit) {
  ASSERT_NE(queue.reserve(3), nullptr);
  drain_to(queue.published());
  EXPECT_EQ(read, 0U);
}

TEST_F(QueueOfThreeBlocks, DrainsOnlyAsFarAsThePositionGiven) {
  push(kBlockWords);
  const Word* end_of_first_block = queue.published();
  push(5);
  drain_to(end_of_first_block);
  drain_to(end_of_first_block);
  EXPECT_EQ(read, kBlockWords);
  drain_to(queue.published());
  EXPECT_EQ(read, kBlockWords + 5);
}

TEST_F(QueueOfThreeBlocks, CountsWhatFindsNoRoomAndRecoversOnceDrained) {
  for (int block = 0; block < 3; ++block) EXPECT_TRUE(push(kBlockWords - 3));
  EXPECT_FALSE(push(4));
  EXPECT_FALSE(push(4));
  EXPECT_TRUE(push(3));
  EXPECT_EQ(queue.take_dropped(), 2U);
  EXPECT_EQ(queue.take_dropped(), 0U);
  drain_to(queue.published());
  EXPECT_TRUE(push(4));
  drain_to(queue.published());
  EXPECT_EQ(read, written);
}

TEST_F(QueueOfThreeBlocks, ReturnsEveryBlockWhenItEnds) {
  {
    RecordQueue other(pool);
    for (int block = 0; block < 3; ++block) other.commit(other.reserve(kBlockWords) + kBlockWords);
    other.drain(other.published(), [](const Word*, const Word*) {});
  }
  for (int block = 0; block < 3; ++block) EXPECT_TRUE(push(kBlockWords));
}

TEST_F(QueueOfThreeBlocks, StartsSmallThenPrefersLargeBlocksAndUsesBothPoolsUp) {
  std::vector<Word> large_memory(kLargeBlockBytes / sizeof(Word));
  BlockPool large(large_memory.data(), kLargeBlockBytes, kLargeBlockBytes);
  large.limit_to(kLargeBlockBytes);
  RecordQueue busy(pool, large);
  while (Word* record = busy.reserve(1)) busy.commit(record + 1);
  std::vector<std::size_t> runs;
  busy.drain(busy.published(), [&](const Word* begin, const Word* end) { runs.push_back(std::size_t(end - begin)); });
  EXPECT_EQ(runs, (std::vector{kBlockWords, large.block_words(), kBlockWords, kBlockWords}));

  while (pool.take() != nullptr) continue;
  RecordQueue late(pool, large);
  EXPECT_EQ(late.reserve(1), reinterpret_cast<Block*>(large_memory.data())->words());
}

TEST_F(QueueOfThreeBlocks, AccountsForEveryRecordInAnyOrderOfPushesAndDrains) {
  std::mt19937 random(1);
  std::uint64_t refused = 0;
  const Word* marked = nullptr;
  for (int i = 0; i < 5000; ++i) {
    if (random() % 20 == 0) {
      drain_to(marked);
      marked = queue.published();
    }
    if (!push(1 + random() % (kBlockWords / 4))) ++refused;
  }
  drain_to(queue.published());
  EXPECT_EQ(read, written);
  EXPECT_GT(refused, 0U);
  EXPECT_EQ(queue.take_dropped(), refused);
}

}  // namespace stepprof::detail
