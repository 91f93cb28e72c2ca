// The records of TensorBoard's event files.
//
//   record   length (8 bytes)   its checksum (4)   an Event message   its checksum (4)
#pragma once

#include <array>
#include <stepprof/detail/xplane/wire.hpp>

namespace stepprof::detail::curves {
inline namespace STEPPROF_DETAIL_BACKEND {

enum class EventField : std::uint8_t { kWallTime = 1, kStep = 2, kFileVersion = 3, kSummary = 5 };
enum class SummaryField : std::uint8_t { kValue = 1 };
enum class ValueField : std::uint8_t { kTag = 1, kSimpleValue = 2 };

// The most bytes that a scalar takes besides its tag, which is when it has a record to itself.
inline constexpr std::size_t kMostScalarOverhead = 50;

constexpr std::array<std::uint32_t, 256> checksums_of_bytes() noexcept {
  std::array<std::uint32_t, 256> table{};
  for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
    table[byte] = byte;
    for (int bit = 0; bit < 8; ++bit) table[byte] = table[byte] >> 1U ^ (table[byte] & 1U) * 0x82F63B78U;
  }
  return table;
}

// Returns the CRC-32C, rotated and offset as the format requires.
inline std::uint32_t masked_checksum(std::string_view bytes) noexcept {
  static constexpr std::array<std::uint32_t, 256> kOfByte = checksums_of_bytes();
  std::uint32_t crc = ~0U;
  for (const char byte : bytes) crc = crc >> 8U ^ kOfByte[(crc ^ static_cast<unsigned char>(byte)) & 0xFFU];
  crc = ~crc;
  return (crc >> 15U | crc << 17U) + 0xA282EAD8U;
}

inline void add_little_endian(String& out, std::uint64_t bits, unsigned size) {
  char bytes[sizeof(bits)];
  for (unsigned byte = 0; byte < size; ++byte) bytes[byte] = static_cast<char>(bits >> (8 * byte));
  out.append(bytes, size);
}

inline void add_varint(String& out, char tag, std::uint64_t value) {
  char bytes[1 + xplane::kMaxVarintBytes] = {tag};
  out.append(bytes, static_cast<std::size_t>(xplane::put_varint(bytes + 1, value) - bytes));
}

template <class Field>
void add_bytes(String& out, Field field, std::string_view bytes) {
  add_varint(out, xplane::tag(field, xplane::WireType::kBytes), bytes.size());
  out.append(bytes);
}

inline void add_record(String& out, double unix_seconds, std::int64_t step, EventField field, std::string_view body) {
  String event(1, xplane::tag(EventField::kWallTime, xplane::WireType::kFixed64));
  add_little_endian(event, bit_copy<std::uint64_t>(unix_seconds), 8);
  add_varint(event, xplane::tag(EventField::kStep, xplane::WireType::kVarint), static_cast<std::uint64_t>(step));
  add_bytes(event, field, body);
  String length;
  add_little_endian(length, event.size(), 8);
  for (const String* part : {&length, &event}) {
    out += *part;
    add_little_endian(out, masked_checksum(*part), 4);
  }
}

inline String first_record(double unix_seconds) {
  String record;
  add_record(record, unix_seconds, 0, EventField::kFileVersion, "brain.Event:2");
  return record;
}

// Returns the bytes that precede a scalar's value in a record's kSummary field.
inline String scalar_head(std::string_view tag) {
  constexpr auto kFixed32 = static_cast<xplane::WireType>(5);
  String fields;
  add_bytes(fields, ValueField::kTag, tag);
  fields += xplane::tag(ValueField::kSimpleValue, kFixed32);
  String head;
  add_varint(head, xplane::tag(SummaryField::kValue, xplane::WireType::kBytes), fields.size() + sizeof(float));
  return head + fields;
}

inline void add_scalar(String& summary, const String& head, float value) {
  add_little_endian(summary += head, bit_copy<std::uint32_t>(value), sizeof(float));
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::curves
