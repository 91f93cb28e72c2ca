// Finds a frame pointer that the kernel did not report, on x86-64.
//
// Of a blocked thread only the stack pointer is known, but unoptimised code, and all code of some distributions,
// addresses its frame from rbp. The prologue says how large the frame is at least. From there the stack is searched for
// the function's return address, and rbp points just below that.
#pragma once

#include <stepprof/detail/base/text.hpp>
#include <stepprof/detail/sources/stacks/eh_frame.hpp>

namespace stepprof::detail::stacks {
inline namespace STEPPROF_DETAIL_BACKEND {

// Returns the least distance between the stack pointer and rbp when the function is at `pc`. alloca and alignment add
// to it.
inline std::uint64_t least_frame_size(Bytes& code, const FrameRule& rule, std::uint64_t pc) noexcept {
  constexpr std::int64_t kFramePointerBelowCfa = 16;
  std::int64_t pushed = 0;
  for (const ValueRule& saved : rule.registers) {
    if (saved.how != ValueRule::How::kStored) continue;
    pushed =
        std::max(pushed, -std::int64_t{saved.offset} - (saved.base == ValueRule::kCfa ? kFramePointerBelowCfa : 0));
  }
  char bytes[64];
  const std::string_view prologue(
      bytes, code.read(rule.function, bytes, std::min<std::uint64_t>(sizeof(bytes), pc - rule.function)));
  std::uint64_t locals = 0;
  for (std::size_t i = 0; i < prologue.size() && locals == 0; ++i) {
    const std::string_view rest = prologue.substr(i);
    Cursor operand(code, rule.function + i + 3);
    if (starts_with(rest, "\x48\x83\xec")) locals = operand.fixed(1);  // sub rsp, imm8
    if (starts_with(rest, "\x48\x81\xec")) locals = operand.fixed(4);  // sub rsp, imm32
    if (starts_with(rest, "\x48\x83\xc4\x80")) locals = 128;           // add rsp, -128
  }
  return static_cast<std::uint64_t>(pushed) + locals;
}

enum class CallBefore : std::uint8_t { kNone, kOfAnotherFunction, kPerhapsOfThisFunction };

inline CallBefore call_before(Bytes& code, std::uint64_t return_address, std::uint64_t function) noexcept {
  unsigned char before[7];
  if (!code.get(return_address - sizeof(before), before)) return CallBefore::kNone;
  if (before[2] == 0xe8) {
    const std::uint64_t target = return_address + Cursor(code, return_address - 4).signed_fixed(4);
    char bytes[7];
    // A PLT's stub jumps through a pointer, perhaps after endbr64 and a prefix.
    const bool is_stub = contains({bytes, code.read(target, bytes, sizeof(bytes))}, "\xff\x25");
    return target == function || is_stub ? CallBefore::kPerhapsOfThisFunction : CallBefore::kOfAnotherFunction;
  }
  for (std::size_t i = 0; i + 1 < sizeof(before); ++i) {
    const bool calls_through_pointer = before[i] == 0xff && (before[i + 1] & 0x38U) == 0x10;
    if (calls_through_pointer) return CallBefore::kPerhapsOfThisFunction;
  }
  return CallBefore::kNone;
}

// Returns the value of rbp, or 0 if it is not found.
template <class IsCode>
std::uint64_t find_frame_pointer(Bytes& code, Bytes& stack, const FrameRule& rule, const os::Registers& registers,
                                 IsCode is_code) {
  constexpr std::uint64_t kSearchedBytes = 16384;
  const std::uint64_t least = registers[os::kStackPointer] + least_frame_size(code, rule, registers.pc);
  std::uint64_t word = 0;
  for (std::uint64_t extra = 0; extra < kSearchedBytes && stack.get(least + extra + 8, word); extra += 8) {
    const CallBefore call = is_code(word) ? call_before(code, word, rule.function) : CallBefore::kNone;
    // At the place that the prologue gives, another function may have jumped to this one. Anywhere else, such a return
    // address is left from an earlier call.
    if (call == CallBefore::kPerhapsOfThisFunction || (call == CallBefore::kOfAnotherFunction && extra == 0))
      return least + extra;
  }
  return 0;
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::stacks
