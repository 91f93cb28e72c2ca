#include <gtest/gtest.h>

#include <stdexcept>
#include <stepprof/detail/os/failure.hpp>

namespace stepprof::detail {
namespace {

TEST(TryRun, TellsALackOfMemoryFromAnInternalError) {
  const std::uint32_t allocations = failed_allocations;
  const std::uint32_t errors = internal_errors;
  EXPECT_FALSE(try_run([] { throw std::out_of_range("index"); }));
  EXPECT_EQ(std::pair(failed_allocations.load(), internal_errors.load()), std::pair(allocations, errors + 1));
  EXPECT_FALSE(try_run([] { out_of_memory(); }));
  EXPECT_EQ(std::pair(failed_allocations.load(), internal_errors.load()), std::pair(allocations + 1, errors + 1));
}

}  // namespace
}  // namespace stepprof::detail
