#include <gtest/gtest.h>

#include <stepprof/detail/analysis/gpu/kernels.hpp>

namespace stepprof::detail {

TEST(Occupancy, IsLimitedByThreadsRegistersOrSharedMemory) {
  DeviceProperties hopper;
  hopper.capability_major = 9;
  hopper.max_blocks = 32;
  hopper.max_threads = 2048;
  hopper.registers = 65536;
  hopper.shared_bytes = 233472;
  hopper.reserved_shared_bytes_per_block = 1024;
  EXPECT_DOUBLE_EQ(occupancy({{1, 1, 1}, {256, 1, 1}, 32, 0, 0}, hopper), 1);
  EXPECT_DOUBLE_EQ(occupancy({{1, 1, 1}, {32, 1, 1}, 32, 0, 0}, hopper), 0.5);
  EXPECT_DOUBLE_EQ(occupancy({{1, 1, 1}, {256, 1, 1}, 128, 0, 0}, hopper), 0.25);
  EXPECT_DOUBLE_EQ(occupancy({{1, 1, 1}, {256, 1, 1}, 32, 0, 200000}, hopper), 0.125);
}

}  // namespace stepprof::detail
