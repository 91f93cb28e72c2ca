// Runs every reader of stacks/ over one string of bytes. None may crash or hang, whatever they are.
//
// With libFuzzer: clang++ -std=c++17 -fsanitize=fuzzer,address,undefined -DFUZZER -Iinclude -x c++ THIS_FILE
// Give it a folder with a small shared library as its seed.
#pragma once

#include <stepprof/detail/sources/stacks/function_names.hpp>
#include <stepprof/detail/sources/stacks/unwinder.hpp>

// Returns how many names and unwind rules it found.
inline std::size_t read_as_everything(std::string_view input) {
  using namespace stepprof::detail;  // NOLINT(google-build-using-namespace): for one function only.
  stacks::CopiedBytes copy(input);
  stacks::CachedBytes bytes(copy, 3);
  stacks::ElfImage image(bytes, 0);
  std::uint64_t bias = 0;
  image.find_bias(0x1000, 0x1000, bias);
  image.loaded_build_id(0);
  image.stored_build_id();
  image.debug_link();

  // In a small library the code begins with the second page, and addresses are offsets in the file.
  Vector<stacks::SymbolQuery> queries;
  for (std::uint64_t address = 0x1000; address < 0x1200; address += 5) queries.push_back({address, {}});
  image.name_functions(stacks::ElfImage::Table::kAllSymbols, queries);
  image.name_functions(stacks::ElfImage::Table::kExportedSymbols, queries);
  stacks::EhFrame frames(bytes, image.unwind_table());
  std::size_t found = 0;
  for (const stacks::SymbolQuery& query : queries) {
    found += stacks::function_name(query.name).empty() ? 0U : 1U;
    stacks::FrameRule rule;
    if (!frames.find(query.address, rule)) continue;
    ++found;
    os::Registers registers;
    registers.pc = query.address;
    registers.set(os::kStackPointer, 0x2000);
    const auto is_code = [](std::uint64_t address) { return address - 0x1000 < 0x1000; };
    registers.set(os::kFramePointer, stacks::find_frame_pointer(bytes, bytes, rule, registers, is_code));
    stacks::step_out(rule, bytes, registers);
  }
  const std::string_view text = input.substr(0, 1000);
  stacks::code_ranges_in(text);
  stacks::function_name(text);
  static_cast<void>(os::ThreadActivity(text));
  return found;
}

#if defined(FUZZER)
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  read_as_everything({bytes, size});
  return 0;
}
#endif
