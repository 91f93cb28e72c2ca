// Tells the program's threads, and every source, whether to record.
#pragma once

#include <stepprof/detail/front/hub.hpp>
#include <stepprof/detail/recorder/records/source.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

class Gatekeeper {
 public:
  // `fixed` holds the bits that are set for the whole session: the choice of clock, and kNvtx.
  Gatekeeper(Hub& hub, Gate fixed, Vector<Source*> sources) noexcept
      : hub_(hub), fixed_(fixed), sources_(std::move(sources)) {}

  // `is_sampling` says that the next step is sampled for the job, which needs only its scopes.
  void open(bool is_capturing, bool is_about_to, bool is_sampling) const noexcept {
    want(is_capturing || is_about_to);
    // An NVTX tool gets every scope, whichever steps are captured.
    Gate recording = is_sampling ? kRecording : 0;
    if (is_capturing || (fixed_ & kNvtx) != 0) recording = kRecording | kCapturing;
    hub_.gate.store(fixed_ | kTracking | recording, std::memory_order_release);
  }

  void close() const noexcept {
    want(false);
    hub_.gate.store(fixed_ & static_cast<Gate>(~kNvtx), std::memory_order_relaxed);
  }

 private:
  void want(bool is_wanted) const noexcept {
    for (Source* source : sources_) source->want(is_wanted);
  }

  Hub& hub_;
  Gate fixed_;
  Vector<Source*> sources_;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
