#include <gtest/gtest.h>

#include <set>
#include <stepprof/detail/record/block_pool.hpp>
#include <vector>

namespace stepprof::detail {

class BlockPoolOfFour : public testing::Test {
 protected:
  std::set<Block*> take_all() {
    std::set<Block*> blocks;
    while (Block* block = pool.take()) EXPECT_TRUE(blocks.insert(block).second);
    return blocks;
  }

  std::vector<Block> memory{4};
  BlockPool pool{memory.data(), 4 * sizeof(Block)};
};

TEST_F(BlockPoolOfFour, GivesWholeBlocksUpToItsLimitAndNeverPastItsMemory) {
  EXPECT_EQ(pool.take(), nullptr);
  pool.limit_to(3 * sizeof(Block) - 1);
  EXPECT_EQ(take_all(), (std::set<Block*>{&memory[0], &memory[1]}));
  pool.limit_to(100 * sizeof(Block));
  EXPECT_EQ(take_all(), (std::set<Block*>{&memory[2], &memory[3]}));
}

TEST_F(BlockPoolOfFour, ReusesTheLatestBlockBeforeTouchingANewOne) {
  pool.limit_to(4 * sizeof(Block));
  Block* first = pool.take();
  Block* second = pool.take();
  pool.give(first);
  pool.give(second);
  EXPECT_EQ(pool.take(), second);
  EXPECT_EQ(pool.take(), first);
  EXPECT_EQ(take_all().size(), 2U);
}

TEST_F(BlockPoolOfFour, WarmingLosesNoBlockAndSparesThoseInUse) {
  pool.limit_to(3 * sizeof(Block));
  Block* in_use = pool.take();
  in_use->words[0] = 7;
  pool.warm(100 * sizeof(Block));
  EXPECT_EQ(in_use->words[0], 7U);
  EXPECT_EQ(take_all(), (std::set<Block*>{&memory[1], &memory[2]}));
}

TEST(BlockPool, IsEmptyIfItsMemoryCouldNotBeReserved) {
  BlockPool pool(nullptr, kMebibyte);
  pool.limit_to(kMebibyte);
  pool.warm(kMebibyte);
  EXPECT_EQ(pool.take(), nullptr);
}

}  // namespace stepprof::detail
