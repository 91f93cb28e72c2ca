// The part of NVTX's binary interface that only a receiver needs. A test compares it with NVIDIA's headers.
#pragma once

#include <stepprof/detail/sources/gpu/nvtx_abi.hpp>

namespace stepprof::detail::nvtx {

// Functions of the core module.
inline constexpr unsigned kMark = 1;
inline constexpr unsigned kMarkNarrow = 2;
inline constexpr unsigned kMarkWide = 3;
inline constexpr unsigned kStart = 4;
inline constexpr unsigned kStartNarrow = 5;
inline constexpr unsigned kStartWide = 6;
inline constexpr unsigned kEnd = 7;
inline constexpr unsigned kPush = 8;
inline constexpr unsigned kPushNarrow = 9;
inline constexpr unsigned kPushWide = 10;
inline constexpr unsigned kPop = 11;
inline constexpr unsigned kNameThreadNarrow = 14;
inline constexpr unsigned kNameThreadWide = 15;

// Functions of the domain module.
inline constexpr unsigned kDomainMark = 1;
inline constexpr unsigned kRegisterNarrow = 10;
inline constexpr unsigned kRegisterWide = 11;
inline constexpr unsigned kDomainCreateWide = 13;

inline constexpr std::int32_t kWideMessage = 2;
inline constexpr std::int32_t kRegisteredMessage = 3;

inline constexpr std::int32_t kUnsignedPayload = 1;
inline constexpr std::int32_t kDoublePayload = 3;
inline constexpr std::int32_t kUnsigned32Payload = 4;
inline constexpr std::int32_t kSigned32Payload = 5;
inline constexpr std::int32_t kFloatPayload = 6;

}  // namespace stepprof::detail::nvtx
