#include <gtest/gtest.h>

#include <set>
#include <stepprof/detail/front/block_pool.hpp>
#include <vector>

namespace stepprof::detail {

class BlockPoolOfFour : public testing::Test {
 protected:
  std::set<Block*> take_all() {
    std::set<Block*> blocks;
    while (Block* block = pool.take()) EXPECT_TRUE(blocks.insert(block).second);
    return blocks;
  }

  Block* block_at(std::size_t index) {
    return reinterpret_cast<Block*>(&memory[index * kSmallBlockBytes / sizeof(Word)]);
  }

  std::vector<Word> memory = std::vector<Word>(4 * kSmallBlockBytes / sizeof(Word));
  BlockPool pool{memory.data(), 4 * kSmallBlockBytes};
};

TEST_F(BlockPoolOfFour, GivesWholeBlocksUpToItsLimitAndNeverPastItsMemory) {
  EXPECT_EQ(pool.take(), nullptr);
  pool.limit_to(3 * kSmallBlockBytes - 1);
  EXPECT_EQ(take_all(), (std::set<Block*>{block_at(0), block_at(1)}));
  pool.limit_to(100 * kSmallBlockBytes);
  EXPECT_EQ(take_all(), (std::set<Block*>{block_at(2), block_at(3)}));
}

TEST_F(BlockPoolOfFour, ReusesTheLatestBlockBeforeTouchingANewOne) {
  pool.limit_to(4 * kSmallBlockBytes);
  Block* first = pool.take();
  Block* second = pool.take();
  pool.give(first);
  pool.give(second);
  EXPECT_EQ(pool.take(), second);
  EXPECT_EQ(pool.take(), first);
  EXPECT_EQ(take_all().size(), 2U);
}

TEST_F(BlockPoolOfFour, WarmingLosesNoBlockAndSparesThoseInUse) {
  pool.limit_to(3 * kSmallBlockBytes);
  Block* in_use = pool.take();
  in_use->words()[0] = 7;
  pool.warm(100 * kSmallBlockBytes);
  EXPECT_EQ(in_use->words()[0], 7U);
  EXPECT_EQ(take_all(), (std::set<Block*>{block_at(1), block_at(2)}));
}

TEST(BlockPool, IsEmptyIfItsMemoryCouldNotBeReserved) {
  BlockPool pool(nullptr, kMebibyte);
  pool.limit_to(kMebibyte);
  pool.warm(kMebibyte);
  EXPECT_EQ(pool.take(), nullptr);
}

}  // namespace stepprof::detail
