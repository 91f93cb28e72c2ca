// The readers, on this very process and on a small library.
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <random>
#include <stepprof/detail/os/linux/signal_timer.hpp>
#include <stepprof/detail/sources/stacks/symbolizer.hpp>

#include "stacks/fuzz_target.hpp"
#include "stacks/work.hpp"

namespace stepprof::detail::stacks {
namespace {

using Names = std::vector<std::string>;
using testing::ElementsAre;

std::string content_of(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

// Pointers, because an emulator's /proc/self/mem is not the program's.
class OwnMemory final : public Bytes {
 public:
  OwnMemory() {
    if (pipe(ends_) != 0) std::abort();
  }
  ~OwnMemory() {
    for (const int end : ends_) close(end);
  }

  std::size_t read(std::uint64_t at, void* to, std::size_t size) noexcept override {
    const long written = syscall(SYS_write, ends_[1], at, size);
    return written > 0 ? static_cast<std::size_t>(::read(ends_[0], to, static_cast<std::size_t>(written))) : 0;
  }

 private:
  int ends_[2] = {};
};

bool knows_all_registers = true;
Names unwound;

// Leaves the names of its callers in `unwound`, the innermost first.
void unwind_here() {
  ucontext_t context;
  getcontext(&context);
  os::Registers registers = os::registers_of(context.uc_mcontext);
  if (!knows_all_registers) {
    const os::Registers all = std::exchange(registers, {});
    registers.pc = all.pc;
    registers.set(os::kStackPointer, all[os::kStackPointer]);
  }
#if defined(__aarch64__)
  registers.pc = registers[os::kReturnAddress];  // Where getcontext() leaves it.
#endif
  OwnMemory memory;
  StackTable table(100);
  // A copy, because an emulator makes this file up.
  const std::string mappings = testing::TempDir() + "stepprof-maps-" + decimal(getpid());
  std::ofstream(mappings) << content_of("/proc/self/maps");
  CodeMap code(memory, table, mappings.c_str());
  Symbolizer symbolizer(table);
  Unwinder unwinder(code);
  std::vector<std::uint32_t> numbers;
  for (const CodePlace& place : unwinder.unwind(registers, memory)) numbers.push_back(symbolizer.request(place));
  symbolizer.resolve();
  std::remove(mappings.c_str());
  unwound.clear();
  for (const std::uint32_t number : numbers) unwound.push_back(symbolizer.frames()[number].name);
}

void expect_all_frames(const Work& work, const std::string& space) {
  for (const std::size_t bytes : {1U, 100U, 5000U}) {
    work.call_through_frames(unwind_here, bytes);
    ASSERT_GT(unwound.size(), 6U) << testing::PrintToString(unwound);
    EXPECT_THAT(Names(unwound.begin() + 1, unwound.begin() + 5),
                ElementsAre(space + "::variable_frame", space + "::realigned_frame", space + "::large_frame",
                            space + "::plain_frame"));
    EXPECT_THAT(unwound, testing::Contains("main"));
  }
}

TEST(Unwinder, FollowsFramesOfEveryShape) {
  knows_all_registers = true;
  expect_all_frames(release::kWork, "release");
  expect_all_frames(debug::kWork, "debug");
}

#if defined(__x86_64__)
TEST(Unwinder, NeedsOnlyTheRegistersOfABlockedThread) {
  knows_all_registers = false;
  expect_all_frames(release::kWork, "release");
  expect_all_frames(debug::kWork, "debug");
}

TEST(Unwinder, CrossesASignalHandler) {
  knows_all_registers = true;
  const auto before = std::signal(SIGUSR1, [](int) { unwind_here(); });
  release::kWork.call_through_frames([] { std::raise(SIGUSR1); }, 1);
  std::signal(SIGUSR1, before);
  EXPECT_THAT(unwound, testing::IsSupersetOf({"raise", "release::plain_frame", "main"}));
}
#endif

TEST(ThreadActivity, ReadsEachFormOfTheFile) {
  using State = os::ThreadActivity::State;
  EXPECT_EQ(os::ThreadActivity("running\n").state, State::kRunning);
  EXPECT_EQ(os::ThreadActivity("-1 0x0 0x0\n").state, State::kUnknown);
  EXPECT_EQ(os::name_of_call(os::ThreadActivity("-1 0x7ff0 0x401a\n").call), kPageFault);
  const os::ThreadActivity blocked(decimal(SYS_futex) + " 0x1 0x2 0x3 0x4 0x5 0x6 0x7ffc 0xabc\n");
  EXPECT_EQ(os::name_of_call(blocked.call), "futex");
  EXPECT_EQ(blocked.registers[os::kStackPointer], 0x7ffcU);
  EXPECT_EQ(blocked.registers.pc, 0xabcU);
}

TEST(CodeRanges, KeepOddPaths) {
  const Vector<CodeRange> ranges = code_ranges_in(
      "1000-2000 r--p 00000000 08:01 7     /my dir/lib a.so (deleted)\n"
      "2000-3000 r-xp 00001000 08:01 7     /my dir/lib a.so (deleted)\n"
      "5000-6000 rwxp 00000000 00:00 0 \n");
  ASSERT_EQ(ranges.size(), 2U);
  EXPECT_EQ(ranges[0].path, "/my dir/lib a.so");
  EXPECT_EQ(ranges[0].header, 0x1000U);
  EXPECT_EQ(ranges[1].path, "");
  EXPECT_EQ(ranges[1].header, 0U);
}

TEST(Symbols, ComeFromADebugFileOfTheSameBuildOnly) {
  const std::string folder = testing::TempDir() + "stepprof-debug-" + decimal(getpid());
  const std::string library = content_of(PLUGIN);
  CopiedBytes bytes(library);
  const auto names_with_id = [&](const std::string& id) {
    std::filesystem::create_directories(folder + "/.build-id/" + id.substr(0, 2));
    std::ofstream(folder + "/.build-id/" + id.substr(0, 2) + '/' + id.substr(2) + ".debug") << library;
    Vector<SymbolQuery> queries;
    for (std::uint64_t address = 0; address < 0x2000; address += 4) queries.push_back({address, {}});
    look_up_symbols({folder + "/gone.so", id, 1}, queries, folder);
    std::filesystem::remove_all(folder);
    return std::count_if(queries.begin(), queries.end(), [](auto& query) { return contains(query.name, "hidden"); });
  };
  EXPECT_GT(names_with_id(ElfImage(bytes, 0).stored_build_id()), 0);
  EXPECT_EQ(names_with_id("0123456789abcdef"), 0);
}

TEST(Readers, SurviveDamage) {
  const std::string library = content_of(PLUGIN);
  const std::size_t whole = read_as_everything(library);
  if (os::kIsX86) {
    ASSERT_GT(whole, 10U);
  }
  // Most of the file is padding, and damage there tests nothing.
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < library.size(); ++i) {
    if (library[i] != 0) places.push_back(i);
  }
  std::mt19937_64 random(1);
  int changed = 0;
  for (int round = 0; round < 1000; ++round) {
    std::string damaged = library;
    for (std::uint64_t i = random() % 40; i-- > 0;) {
      const std::size_t place = (places[random() % places.size()] + random() % 8) % damaged.size();
      damaged[place] = static_cast<char>(random() % 4 == 0 ? 0xff : random());
    }
    if (round % 10 == 0) damaged.resize(random() % damaged.size());
    changed += read_as_everything(damaged) != whole ? 1 : 0;
  }
  if (os::kIsX86) {
    EXPECT_GT(changed, 100);
  }
}

}  // namespace
}  // namespace stepprof::detail::stacks
