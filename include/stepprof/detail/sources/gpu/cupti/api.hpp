// Wraps CUPTI's activity interface, and makes its calls in an order that works. None may be made without a working
// driver, because some versions then crash.
#pragma once

#include <atomic>
#include <stepprof/detail/os/library.hpp>
#include <stepprof/detail/sources/gpu/cupti/layouts.hpp>

namespace stepprof::detail::gpu {
inline namespace STEPPROF_DETAIL_BACKEND {

// These are values of cuptiGetVersion. From 13.0 on, it returns major * 10000 + minor * 100 + patch.
inline constexpr std::uint32_t kCupti11_8 = 18;
inline constexpr std::uint32_t kCupti12_2 = 20;
inline constexpr std::uint32_t kCupti12_3 = 21;
inline constexpr std::uint32_t kCupti12_6 = 24;
inline constexpr std::uint32_t kCupti13_0_0 = 130000;
inline constexpr std::uint32_t kFirstUntestedCupti = 130600;

// Programs make these calls all the time, and they explain nothing. Not tracing them lowers the cost to the program.
inline constexpr std::uint32_t kMutedRuntimeCalls[] = {
    10,   // GetLastError
    11,   // PeekAtLastError
    17,   // GetDevice
    138,  // EventQuery
    200,  // DeviceGetAttribute
    251,  // OccupancyMaxActiveBlocksPerMultiprocessorWithFlags
    273,  // FuncSetAttribute
    317,  // StreamIsCapturing
};
inline constexpr std::uint32_t kMutedDriverCalls[] = {
    304,  // CtxGetCurrent
    392,  // DevicePrimaryCtxGetState
    686,  // KernelGetAttribute
};

// These are CUPTI's callback domains. A callback's data starts with kAtExitOfCall if the call is returning.
inline constexpr int kDriverDomain = 1;
inline constexpr int kRuntimeDomain = 2;
inline constexpr int kStateDomain = 6;
inline constexpr int kAtExitOfCall = 1;

inline constexpr const char* kUnnamedCall = "CUDA call ";

struct CuptiError {
  const char* call = "";
  int code = 0;
};

using RequestBuffer = void (*)(std::uint8_t** buffer, std::size_t* size, std::size_t* max_records);
using ReturnBuffer = void (*)(void* context, std::uint32_t stream, std::uint8_t* buffer, std::size_t size,
                              std::size_t used);

class Cupti {
 public:
  bool is_bound() const noexcept { return version_ != 0; }

  // Looks up CUPTI's functions. Returns false unless the library is a libcupti of CUDA 11.8 or later.
  bool bind(const os::Library& library) noexcept {
    int (*get_version)(std::uint32_t*) = nullptr;
    std::uint32_t version = 0;
    const bool is_whole =
        library.find("cuptiGetVersion", get_version) && library.find("cuptiSubscribe", subscribe_) &&
        library.find("cuptiUnsubscribe", unsubscribe_) && library.find("cuptiSetThreadIdType", set_thread_id_type_) &&
        library.find("cuptiActivityRegisterCallbacks", register_callbacks_) &&
        library.find("cuptiActivityEnable", enable_) && library.find("cuptiActivityDisable", disable_) &&
        library.find("cuptiActivityFlushAll", flush_) && library.find("cuptiActivityGetNextRecord", next_record_) &&
        library.find("cuptiActivityGetNumDroppedRecords", get_dropped_) &&
        library.find("cuptiGetTimestamp", get_timestamp_) && library.find("cuptiGetCallbackName", get_name_);
    if (!is_whole) return false;
    // With a driver that is too old even this fails. start() then says so.
    if (get_version(&version) != 0) version = kCupti11_8;
    if (version < kCupti11_8) return false;
    library.find("cuptiEnableCallback", enable_callback_);
    library.find("cuptiActivitySetAttribute", set_attribute_);
    library.find("cuptiActivityEnableRuntimeApi", enable_runtime_call_);
    library.find("cuptiActivityEnableDriverApi", enable_driver_call_);
    library.find("cuptiEnableDomain", enable_domain_);
    library.find("cuptiFinalize", finalize_);
    version_ = version;
    return true;
  }

  std::uint32_t version() const noexcept { return version_; }

  // Starts tracing. If it returns an error, nothing is traced. `partial` receives the first error that only leaves some
  // records out.
  CuptiError start(RequestBuffer request, ReturnBuffer give_back, CuptiError& partial) noexcept {
    constexpr int kSystemThreadIds = 1;
    constexpr int kBufferForEachThread = 9;
    if (const int code = subscribe_(&subscriber_, on_callback, this)) return {"cuptiSubscribe", code};
    if (enable_callback_ != nullptr && version_ >= kCupti12_2) enable_callback_(1, subscriber_, kStateDomain, kFatal);
    // The type of thread id and the buffer attribute cannot be set while anything is traced, and stop() may have had to
    // leave kernel tracing on.
    const int thread_code = traces_kernels_ ? 0 : set_thread_id_type_(kSystemThreadIds);
    if (thread_code != 0) partial = {"cuptiSetThreadIdType", thread_code};
    if (!traces_kernels_ && set_attribute_ != nullptr && version_ >= kCupti12_3) {
      std::size_t size = 1;
      std::uint8_t on = 1;
      set_attribute_(kBufferForEachThread, &size, &on);
    }
    CuptiError error{"cuptiActivityRegisterCallbacks", register_callbacks_(request, give_back)};
    if (error.code == 0) error = {"cuptiActivityEnable", enable_(RecordKind::kKernel)};
    if (error.code != 0) {
      unsubscribe_(subscriber_);
      return error;
    }
    traces_kernels_ = true;
    for (const RecordKind kind : kOtherKinds) {
      const int code = enable_(kind);
      if (code != 0 && partial.code == 0) partial = {"cuptiActivityEnable", code};
    }
    if (enable_runtime_call_ != nullptr && enable_driver_call_ != nullptr) {
      for (const std::uint32_t callback : kMutedRuntimeCalls) enable_runtime_call_(callback, 0);
      for (const std::uint32_t callback : kMutedDriverCalls) enable_driver_call_(callback, 0);
    }
    return {};
  }

  // Makes CUPTI hand back the buffers whose records have all finished. It never waits for the GPU.
  void flush() const noexcept { flush_(0); }

  // Stops tracing and flushes all buffers. Work that has not finished loses its times.
  void stop() noexcept {
    constexpr std::uint32_t kForced = 1;
    flush();
    // In 13.0 before Update 1, turning kernels off can deadlock.
    traces_kernels_ = version_ == kCupti13_0_0;
    if (!traces_kernels_) disable_(RecordKind::kKernel);
    for (const RecordKind kind : kOtherKinds) disable_(kind);
    flush_(kForced);
  }

  void release() const noexcept { unsubscribe_(subscriber_); }

  // Before 12.6, finalizing crashes programs that use graphs.
  bool can_detach() const noexcept {
    return version_ >= kCupti12_6 && enable_domain_ != nullptr && finalize_ != nullptr;
  }

  // Call this instead of release() to finalize CUPTI when the program's next CUDA call returns. That is the only point
  // at which it is safe while other threads use CUDA.
  void detach_at_next_call() noexcept {
    detach_ = Detach::kArmed;
    if (enable_domain_(1, subscriber_, kRuntimeDomain) != 0 || enable_domain_(1, subscriber_, kDriverDomain) != 0)
      cancel_detach();
  }

  // Cancels a pending detach, and releases CUPTI instead. Returns false if the detach is already under way.
  bool cancel_detach() noexcept {
    Detach found = Detach::kArmed;
    if (detach_.compare_exchange_strong(found, Detach::kNone)) release();
    return found != Detach::kUnderWay;
  }

  // Returns the error after which CUPTI shut itself down, or 0.
  int fatal_error() const noexcept { return fatal_error_.load(); }

  std::uint64_t take_dropped() const noexcept {
    std::size_t dropped = 0;
    return get_dropped_(nullptr, 0, &dropped) == 0 ? dropped : 0;
  }

  std::uint64_t now() const noexcept {
    std::uint64_t time = 0;
    get_timestamp_(&time);
    return time;
  }

  // Advances `record` to the buffer's next record, or from null to its first. Returns false at the end.
  bool next_record(std::uint8_t* buffer, std::size_t used, void*& record) const noexcept {
    return next_record_(buffer, used, &record) == 0;
  }

  // Returns the function's name, without a version suffix such as "_v3020".
  String call_name(RecordKind kind, std::uint32_t callback) const {
    const char* text = nullptr;
    if (get_name_(kind == RecordKind::kDriverCall ? kDriverDomain : kRuntimeDomain, callback, &text) != 0 ||
        text == nullptr) {
      return kUnnamedCall + decimal(callback);
    }
    const String name = text;
    return name.substr(0, name.find("_v"));
  }

 private:
  static constexpr RecordKind kOtherKinds[] = {RecordKind::kCopy,        RecordKind::kPeerCopy,   RecordKind::kMemset,
                                               RecordKind::kRuntimeCall, RecordKind::kDriverCall, RecordKind::kMemory};
  static constexpr std::uint32_t kFatal = 1;  // This is the state domain's callback for a fatal error.
  static constexpr int kUnknownError = 999;

  enum class Detach : std::uint8_t { kNone, kArmed, kUnderWay };

  // Both kinds of data start with an int: the error's code, or which end of the call this is.
  static void on_callback(void* self, int domain, std::uint32_t callback, const void* data) {
    Cupti& cupti = *static_cast<Cupti*>(self);
    const int first = data != nullptr ? *static_cast<const int*>(data) : 0;
    if (domain == kStateDomain && callback == kFatal) cupti.fatal_error_ = first != 0 ? first : kUnknownError;
    if ((domain == kRuntimeDomain || domain == kDriverDomain) && first == kAtExitOfCall) cupti.detach_if_armed();
  }

  void detach_if_armed() noexcept {
    Detach armed = Detach::kArmed;
    if (!detach_.compare_exchange_strong(armed, Detach::kUnderWay)) return;
    if (finalize_() == 0) {
      traces_kernels_ = false;
    } else {
      release();
    }
    detach_ = Detach::kNone;
  }

  std::uint32_t version_ = 0;
  void* subscriber_ = nullptr;
  std::atomic<int> fatal_error_{0};
  std::atomic<Detach> detach_{Detach::kNone};
  std::atomic<bool> traces_kernels_{false};

  int (*subscribe_)(void**, void (*)(void*, int, std::uint32_t, const void*), void*) = nullptr;
  int (*unsubscribe_)(void*) = nullptr;
  int (*set_thread_id_type_)(int) = nullptr;
  int (*register_callbacks_)(RequestBuffer, ReturnBuffer) = nullptr;
  int (*enable_)(RecordKind) = nullptr;
  int (*disable_)(RecordKind) = nullptr;
  int (*flush_)(std::uint32_t) = nullptr;
  int (*next_record_)(std::uint8_t*, std::size_t, void**) = nullptr;
  int (*get_dropped_)(void*, std::uint32_t, std::size_t*) = nullptr;
  int (*get_timestamp_)(std::uint64_t*) = nullptr;
  int (*get_name_)(int, std::uint32_t, const char**) = nullptr;
  // Older versions lack these.
  int (*enable_callback_)(std::uint32_t, void*, int, std::uint32_t) = nullptr;
  int (*enable_domain_)(std::uint32_t, void*, int) = nullptr;
  int (*finalize_)() = nullptr;
  int (*set_attribute_)(int, std::size_t*, void*) = nullptr;
  int (*enable_runtime_call_)(std::uint32_t, std::uint8_t) = nullptr;
  int (*enable_driver_call_)(std::uint32_t, std::uint8_t) = nullptr;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::gpu
