// The bytes of a short event without stats, which nearly all of a large file is made of.
//
//   tag length  tag id...  tag | offset's low 28 bits | the rest of it...  tag | duration
//   \---------- head ----------/       4 bytes          \------ tail ------/     4 bytes
//
// A head is made once for each id, and a tail serves all events that begin in the same quarter of a millisecond. Some
// of these varints are longer than they need be, which protobuf allows.
#pragma once

#include <stepprof/detail/xplane/schema.hpp>
#include <stepprof/detail/xplane/wire.hpp>

namespace stepprof::detail::xplane {
inline namespace STEPPROF_DETAIL_BACKEND {

class PlainEventEncoder {
 public:
  // Up to seven bytes, the first of them lowest, and their number in the eighth.
  using Piece = std::uint64_t;

  // No event has it for a head.
  static constexpr Piece kNoPiece = 0;
  // It may write this many, whatever the end that it returns.
  static constexpr std::size_t kMostBytes = 32;

  static Piece head_for(std::uint32_t id) noexcept {
    if (id >> 21U != 0) return kNoPiece;
    char bytes[sizeof(Piece)] = {tag(LineField::kEvents, WireType::kBytes)};
    char* end = put_integer(bytes + 2, EventField::kMetadataId, id);
    *end++ = tag(EventField::kOffsetPs, WireType::kVarint);
    // All but the tail, which put() adds.
    bytes[1] = static_cast<char>(end - (bytes + 2) + 2 * kLowBytes);
    return piece_of(bytes, end);
  }

  static bool fits(std::uint64_t duration_ps) noexcept { return duration_ps >> kLowBits == 0; }

  STEPPROF_DETAIL_HOT char* put(char* at, Piece head, std::uint64_t offset_ps, std::uint64_t duration_ps) noexcept {
    if (STEPPROF_DETAIL_UNLIKELY(offset_ps - base_ps_ >= 1U << kLowBits)) {
      base_ps_ = offset_ps >> kLowBits << kLowBits;
      tail_ = tail_for(offset_ps >> kLowBits);
    }
    // Both at once. Adding spreads each one's 28 bits to 14 in each half, and then to 7 in each byte.
    std::uint64_t low = (offset_ps - base_ps_) | duration_ps << 32U;
    low += 3 * (low & 0x0fffc0000fffc000U);
    low += low & 0x3f803f803f803f80U;
    low |= 0x0080808080808080U;
    // Each store runs over into what the next one writes.
    put_little_endian(at, head + (size_of(tail_) << 8U));
    at += size_of(head);
    put_little_endian(at, low);
    put_little_endian(at + kLowBytes, tail_);
    at += kLowBytes + size_of(tail_);
    put_little_endian(at, low >> 32U);
    return at + kLowBytes;
  }

 private:
  static constexpr unsigned kLowBits = 28;
  static constexpr std::ptrdiff_t kLowBytes = 4;

  static std::uint64_t size_of(Piece piece) noexcept { return piece >> 56U; }

  static Piece piece_of(const char* begin, const char* end) noexcept {
    Piece piece = 0;
    for (const char* at = end; at != begin;) piece = piece << 8U | static_cast<unsigned char>(*--at);
    return piece | static_cast<Piece>(end - begin) << 56U;
  }

  __attribute__((noinline, const)) static Piece tail_for(std::uint64_t high_bits) noexcept {
    char bytes[kMaxVarintBytes + 1];
    char* end = put_varint(bytes, high_bits);
    *end++ = tag(EventField::kDurationPs, WireType::kVarint);
    return piece_of(bytes, end);
  }

  std::uint64_t base_ps_ = 0;  // The offset that `tail_` stands for.
  Piece tail_ = tail_for(0);
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::xplane
