// The receiver declares NVTX's interface itself. This compiles only if NVIDIA's headers agree.
#include <nvtx3/nvToolsExt.h>

#include <run/receiver/abi.hpp>

namespace stepprof::detail::nvtx {

static_assert(kMark == NVTX_CBID_CORE_MarkEx);
static_assert(kMarkNarrow == NVTX_CBID_CORE_MarkA);
static_assert(kMarkWide == NVTX_CBID_CORE_MarkW);
static_assert(kStart == NVTX_CBID_CORE_RangeStartEx);
static_assert(kStartNarrow == NVTX_CBID_CORE_RangeStartA);
static_assert(kStartWide == NVTX_CBID_CORE_RangeStartW);
static_assert(kEnd == NVTX_CBID_CORE_RangeEnd);
static_assert(kPush == NVTX_CBID_CORE_RangePushEx);
static_assert(kPushNarrow == NVTX_CBID_CORE_RangePushA);
static_assert(kPushWide == NVTX_CBID_CORE_RangePushW);
static_assert(kPop == NVTX_CBID_CORE_RangePop);
static_assert(kNameThreadNarrow == NVTX_CBID_CORE_NameOsThreadA);
static_assert(kNameThreadWide == NVTX_CBID_CORE_NameOsThreadW);

static_assert(kDomainMark == NVTX_CBID_CORE2_DomainMarkEx);
static_assert(kRegisterNarrow == NVTX_CBID_CORE2_DomainRegisterStringA);
static_assert(kRegisterWide == NVTX_CBID_CORE2_DomainRegisterStringW);
static_assert(kDomainCreateWide == NVTX_CBID_CORE2_DomainCreateW);

static_assert(kWideMessage == NVTX_MESSAGE_TYPE_UNICODE);
static_assert(kRegisteredMessage == NVTX_MESSAGE_TYPE_REGISTERED);

static_assert(kUnsignedPayload == NVTX_PAYLOAD_TYPE_UNSIGNED_INT64);
static_assert(kDoublePayload == NVTX_PAYLOAD_TYPE_DOUBLE);
static_assert(kUnsigned32Payload == NVTX_PAYLOAD_TYPE_UNSIGNED_INT32);
static_assert(kSigned32Payload == NVTX_PAYLOAD_TYPE_INT32);
static_assert(kFloatPayload == NVTX_PAYLOAD_TYPE_FLOAT);

}  // namespace stepprof::detail::nvtx
