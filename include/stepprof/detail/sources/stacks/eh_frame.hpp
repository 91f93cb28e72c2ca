// Reads .eh_frame, which every release build has for exceptions: how to get from one frame to its caller's.
#pragma once

#include <stepprof/detail/os/registers.hpp>
#include <stepprof/detail/sources/stacks/bytes.hpp>

namespace stepprof::detail::stacks {
inline namespace STEPPROF_DETAIL_BACKEND {

// A value is `base` plus `offset`, or is stored at that address.
struct ValueRule {
  enum class How : std::uint8_t { kUnchanged, kUnknown, kSum, kStored };
  // As a base, this stands for the caller's stack pointer at its call (DWARF's CFA).
  static constexpr std::uint8_t kCfa = 0xff;

  How how = How::kUnchanged;
  std::uint8_t base = kCfa;
  std::int32_t offset = 0;
};

struct FrameRule {
  std::uint64_t function = 0;  // The address at which the function begins.
  bool is_signal_frame = false;
  ValueRule cfa{ValueRule::How::kUnknown};
  ValueRule registers[os::kRegisterCount];  // The rules that restore the caller's registers.
};

class EhFrame {
 public:
  // `header` is the address of the module's .eh_frame_hdr.
  EhFrame(Bytes& memory, std::uint64_t header) noexcept : memory_(memory), header_(header) {}

  // Returns false if no entry covers `pc`. If the entry is not understood, only the function's address is filled in.
  bool find(std::uint64_t pc, FrameRule& rule) noexcept {
    Cursor entry(memory_, search(pc));
    const std::uint64_t end = end_of_entry(entry);
    const std::uint64_t field = entry.position();
    Cursor common(memory_, field - entry.fixed(4));
    const std::uint64_t common_end = end_of_entry(common);
    rule = {};
    if (!entry.is_good() || !read_common_entry(common, rule)) return false;
    location_ = rule.function = pointer(entry, pointer_encoding_);
    const std::uint64_t size = pointer(entry, pointer_encoding_ & 0x0fU);
    if (has_augmentation_data_) skip_block(entry);
    if (!entry.is_good() || pc - rule.function >= size) return false;
    run(common, common_end, pc, rule);
    initial_ = rule;
    run(entry, end, pc, rule);
    if (!common.is_good() || !entry.is_good()) rule.cfa.how = How::kUnknown;
    return true;
  }

 private:
  using How = ValueRule::How;
  static constexpr std::size_t kMaxRemembered = 4;
  static constexpr std::uint64_t kMaxEntryBytes = 1U << 18U;

  // Returns the entry of the last function that begins at or before `pc`, or 0.
  std::uint64_t search(std::uint64_t pc) noexcept {
    constexpr std::uint64_t kPairsOfOffsets = 0x3b;  // This is the only encoding of the table that linkers write.
    Cursor cursor(memory_, header_);
    const std::uint64_t version = cursor.fixed(1);
    const std::uint64_t frame_encoding = cursor.fixed(1);
    const std::uint64_t count_encoding = cursor.fixed(1);
    if (version != 1 || cursor.fixed(1) != kPairsOfOffsets) return 0;
    pointer(cursor, frame_encoding);
    std::uint64_t high = pointer(cursor, count_encoding);
    const std::uint64_t table = cursor.position();
    std::uint64_t found = 0;
    for (std::uint64_t low = 0; low < high && cursor.is_good();) {
      const std::uint64_t middle = low + (high - low) / 2;
      cursor.move_to(table + 8 * middle);
      if (header_ + cursor.signed_fixed(4) > pc) {
        high = middle;
      } else {
        found = header_ + cursor.signed_fixed(4);
        low = middle + 1;
      }
    }
    return cursor.is_good() ? found : 0;
  }

  // The low half of a DW_EH_PE encoding is the number's form, and the high half what it is relative to.
  static std::uint64_t pointer(Cursor& cursor, std::uint64_t encoding) noexcept {
    const std::uint64_t base = (encoding & 0x70U) == 0x10 ? cursor.position() : 0;
    const bool is_signed = (encoding & 8U) != 0;
    const std::uint64_t form = encoding & 7U;
    if (form > 4) cursor.fail();
    if (form == 1) return base + (is_signed ? cursor.signed_leb128() : cursor.leb128());
    const std::size_t size = form == 2 ? 2 : form == 3 ? 4 : 8;
    return base + (is_signed ? cursor.signed_fixed(size) : cursor.fixed(size));
  }

  static std::uint64_t end_of_entry(Cursor& cursor) noexcept {
    const std::uint64_t length = cursor.fixed(4);
    if (length == 0 || length > kMaxEntryBytes) cursor.fail();
    return cursor.position() + length;
  }

  // Skips a block, and returns where it begins.
  static std::uint64_t skip_block(Cursor& cursor) noexcept {
    const std::uint64_t size = cursor.leb128();
    const std::uint64_t begin = cursor.position();
    if (size > kMaxEntryBytes) cursor.fail();
    cursor.move_to(begin + size);
    return begin;
  }

  // Reads a CIE, which holds what the entries of many functions share. It leaves the cursor at the CIE's instructions.
  bool read_common_entry(Cursor& cursor, FrameRule& rule) noexcept {
    if (cursor.fixed(4) != 0) return false;
    const std::uint64_t version = cursor.fixed(1);
    char augmentation[8] = {};
    for (std::size_t i = 0; (augmentation[i] = static_cast<char>(cursor.fixed(1))) != 0; ++i) {
      if (i + 1 == sizeof(augmentation)) return false;
    }
    code_factor_ = cursor.leb128();
    data_factor_ = cursor.signed_leb128();
    if ((version == 1 ? cursor.fixed(1) : cursor.leb128()) != os::kReturnAddress) return false;
    pointer_encoding_ = 0;
    has_augmentation_data_ = augmentation[0] == 'z';
    if (!has_augmentation_data_) return augmentation[0] == 0 && cursor.is_good();
    Cursor data(memory_, skip_block(cursor));
    for (const char letter : augmentation) {
      if (letter == 'R') pointer_encoding_ = data.fixed(1);
      if (letter == 'L') data.fixed(1);
      if (letter == 'P') pointer(data, data.fixed(1));
      if (letter == 'S') rule.is_signal_frame = true;
    }
    return cursor.is_good() && data.is_good();
  }

  static ValueRule make_rule(How how, std::uint64_t base, std::uint64_t offset) noexcept {
    if (base >= os::kRegisterCount && base != ValueRule::kCfa) return {How::kUnknown};
    return {how, static_cast<std::uint8_t>(base), static_cast<std::int32_t>(offset)};
  }

  // Compilers write only "register plus offset", perhaps dereferenced: for realigned stacks and signal frames.
  ValueRule expression(Cursor& cursor, bool is_address) noexcept {
    constexpr std::uint64_t kRegisterPlus = 0x70;  // DW_OP_breg0
    constexpr std::uint64_t kDereference = 0x06;
    Cursor code(memory_, skip_block(cursor));
    const std::uint64_t base = code.fixed(1) - kRegisterPlus;
    const std::uint64_t offset = code.signed_leb128();
    if (base >= os::kRegisterCount) return {How::kUnknown};
    if (code.position() == cursor.position()) return make_rule(is_address ? How::kStored : How::kSum, base, offset);
    const std::uint64_t next = code.fixed(1);
    // The expression of a PLT entry goes on to test the program counter, which matters only while a symbol is first
    // bound.
    if (os::kIsX86 && next == kRegisterPlus + os::kReturnAddress) return make_rule(How::kSum, base, offset);
    const bool is_load = next == kDereference && code.position() == cursor.position() && !is_address;
    return make_rule(is_load ? How::kStored : How::kUnknown, base, offset);
  }

  // Follows the instructions up to the first that applies after `pc`.
  void run(Cursor& cursor, std::uint64_t end, std::uint64_t pc, FrameRule& rule) noexcept {
    remembered_count_ = 0;
    while (cursor.is_good() && cursor.position() < end && location_ <= pc) {
      const std::uint64_t code = cursor.fixed(1);
      const std::uint64_t operand = code & 0x3fU;
      if (code >> 6U == 1) {  // advance_loc
        location_ += operand * code_factor_;
      } else if (code >> 6U == 2) {  // offset
        rule_of(rule, operand) = make_rule(How::kStored, ValueRule::kCfa, cursor.leb128() * data_factor_);
      } else if (code >> 6U == 3) {  // restore
        rule_of(rule, operand) = rule_of(initial_, operand);
      } else if (!set_cfa(code, cursor, rule.cfa) && !move_on(code, cursor, rule)) {
        set_register(code, cursor, rule);
      }
    }
  }

  // Floating-point registers are of no use here.
  ValueRule& rule_of(FrameRule& rule, std::uint64_t number) noexcept {
    return number < os::kRegisterCount ? rule.registers[number] : ignored_;
  }

  // This function and the next return false for an instruction that they do not handle. The names are DWARF's, without
  // DW_CFA_.
  bool set_cfa(std::uint64_t code, Cursor& cursor, ValueRule& cfa) noexcept {
    switch (code) {
      case 0x0c:    // def_cfa
      case 0x12: {  // def_cfa_sf
        const std::uint64_t base = cursor.leb128();
        cfa = make_rule(How::kSum, base, code == 0x0c ? cursor.leb128() : cursor.signed_leb128() * data_factor_);
        return true;
      }
      case 0x0d:  // def_cfa_register
        cfa = make_rule(How::kSum, cursor.leb128(), static_cast<std::uint64_t>(cfa.offset));
        return true;
      case 0x0e:  // def_cfa_offset
      case 0x13:  // def_cfa_offset_sf
        cfa.offset = static_cast<std::int32_t>(code == 0x0e ? cursor.leb128() : cursor.signed_leb128() * data_factor_);
        return true;
      case 0x0f:  // def_cfa_expression
        cfa = expression(cursor, false);
        return true;
      default:
        return false;
    }
  }

  bool move_on(std::uint64_t code, Cursor& cursor, FrameRule& rule) noexcept {
    switch (code) {
      case 0x00:  // nop
      case 0x2d:  // AARCH64_negate_ra_state: the unwinder strips every return address of its signature anyway.
        return true;
      case 0x01:  // set_loc
        location_ = pointer(cursor, pointer_encoding_);
        return true;
      case 0x02:  // advance_loc1, 2 and 4
      case 0x03:
      case 0x04:
        location_ += cursor.fixed(std::size_t{1} << (code - 2)) * code_factor_;
        return true;
      case 0x0a:  // remember_state
        if (remembered_count_ == kMaxRemembered) return false;
        remembered_[remembered_count_++] = rule;
        return true;
      case 0x0b:  // restore_state
        if (remembered_count_ == 0) return false;
        rule = remembered_[--remembered_count_];
        return true;
      case 0x2e:  // GNU_args_size
        cursor.leb128();
        return true;
      default:
        return false;
    }
  }

  void set_register(std::uint64_t code, Cursor& cursor, FrameRule& frame) noexcept {
    const std::uint64_t number = cursor.leb128();
    ValueRule& rule = rule_of(frame, number);
    switch (code) {
      case 0x05:  // offset_extended
      case 0x14:  // val_offset
        rule = make_rule(code == 0x05 ? How::kStored : How::kSum, ValueRule::kCfa, cursor.leb128() * data_factor_);
        break;
      case 0x11:  // offset_extended_sf
      case 0x15:  // val_offset_sf
        rule =
            make_rule(code == 0x11 ? How::kStored : How::kSum, ValueRule::kCfa, cursor.signed_leb128() * data_factor_);
        break;
      case 0x06:  // restore_extended
        rule = rule_of(initial_, number);
        break;
      case 0x07:  // undefined
      case 0x08:  // same_value
        rule = {code == 0x07 ? How::kUnknown : How::kUnchanged};
        break;
      case 0x09:  // register
        rule = make_rule(How::kSum, cursor.leb128(), 0);
        break;
      case 0x10:  // expression
      case 0x16:  // val_expression
        rule = expression(cursor, code == 0x10);
        break;
      default:
        cursor.fail();
    }
  }

  Bytes& memory_;
  std::uint64_t header_;
  std::uint64_t code_factor_ = 0;
  std::uint64_t data_factor_ = 0;
  std::uint64_t pointer_encoding_ = 0;
  bool has_augmentation_data_ = false;
  std::uint64_t location_ = 0;
  FrameRule initial_;
  FrameRule remembered_[kMaxRemembered];
  std::size_t remembered_count_ = 0;
  ValueRule ignored_;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::stacks
