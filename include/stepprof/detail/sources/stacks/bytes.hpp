// Bytes that may be missing, damaged or hostile: a file, the process's memory, or a copy of a stack. Every reader in
// this folder goes through these, so none can fault.
#pragma once

#include <algorithm>
#include <cstring>
#include <stepprof/detail/base/containers.hpp>
#include <string_view>

namespace stepprof::detail::stacks {
inline namespace STEPPROF_DETAIL_BACKEND {

class Bytes {
 public:
  // Reads up to `size` bytes, and returns how many it got.
  virtual std::size_t read(std::uint64_t at, void* to, std::size_t size) noexcept = 0;

  template <class Plain>
  bool get(std::uint64_t at, Plain& value) noexcept {
    return read(at, &value, sizeof(value)) == sizeof(value);
  }

 protected:
  ~Bytes() = default;
};

// A copy of what was at the address `origin`.
class CopiedBytes final : public Bytes {
 public:
  explicit CopiedBytes(std::string_view bytes, std::uint64_t origin = 0) noexcept : bytes_(bytes), origin_(origin) {}

  std::size_t read(std::uint64_t at, void* to, std::size_t size) noexcept override {
    return at - origin_ < bytes_.size() ? bytes_.copy(static_cast<char*>(to), size, at - origin_) : 0;
  }

 private:
  std::string_view bytes_;
  std::uint64_t origin_;
};

// Turns many small reads into a few system calls.
class CachedBytes final : public Bytes {
 public:
  CachedBytes(Bytes& source, std::size_t blocks) : source_(source), blocks_(blocks) {}

  void forget() noexcept {
    for (Block& block : blocks_) block.number = kNoBlock;
  }

  std::size_t read(std::uint64_t at, void* to, std::size_t size) noexcept override {
    std::size_t done = 0;
    while (done < size) {
      const std::uint64_t number = (at + done) / kBlockBytes;
      Block& block = blocks_[number % blocks_.size()];
      if (block.number != number) block.size = source_.read(number * kBlockBytes, block.bytes, kBlockBytes);
      block.number = number;
      const std::size_t got = CopiedBytes({block.bytes, block.size}, number * kBlockBytes)
                                  .read(at + done, static_cast<char*>(to) + done, size - done);
      if (got == 0) break;
      done += got;
    }
    return done;
  }

 private:
  static constexpr std::size_t kBlockBytes = 2048;
  static constexpr std::uint64_t kNoBlock = ~std::uint64_t{0};

  struct Block {
    std::uint64_t number = kNoBlock;
    std::size_t size = 0;
    char bytes[kBlockBytes];
  };

  Bytes& source_;
  Vector<Block> blocks_;
};

// Reads bytes in order. After a failure it returns zeros, so a parser needs to check is_good() only once, at the end.
class Cursor {
 public:
  Cursor(Bytes& bytes, std::uint64_t at) noexcept : bytes_(&bytes), at_(at) {}

  bool is_good() const noexcept { return is_good_; }
  void fail() noexcept { is_good_ = false; }
  std::uint64_t position() const noexcept { return at_; }
  void move_to(std::uint64_t at) noexcept { at_ = at; }

  // Reads a little-endian number of at most 8 bytes.
  std::uint64_t fixed(std::size_t size) noexcept {
    std::uint64_t value = 0;
    is_good_ = is_good_ && bytes_->read(at_, &value, size) == size;
    at_ += size;
    return is_good_ ? value : 0;
  }

  // Signed numbers are returned in two's complement, so that sums of hostile ones wrap rather than overflow.
  std::uint64_t signed_fixed(std::size_t size) noexcept { return sign_extended(fixed(size), 8 * size); }
  std::uint64_t leb128() noexcept { return variable(false); }
  std::uint64_t signed_leb128() noexcept { return variable(true); }

 private:
  static std::uint64_t sign_extended(std::uint64_t value, std::size_t bits) noexcept {
    return bits < 64 && (value >> (bits - 1) & 1U) != 0 ? value | ~std::uint64_t{0} << bits : value;
  }

  std::uint64_t variable(bool is_signed) noexcept {
    std::uint64_t value = 0;
    for (std::size_t bits = 0; bits < 64; bits += 7) {
      const std::uint64_t byte = fixed(1);
      value |= (byte & 0x7fU) << bits;
      if (byte < 0x80) return is_signed ? sign_extended(value, bits + 7) : value;
    }
    fail();
    return 0;
  }

  Bytes* bytes_;
  std::uint64_t at_;
  bool is_good_ = true;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::stacks
