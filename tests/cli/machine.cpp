// Both libcuda and libcupti, as far as `stepprof doctor` calls them. The stand-ins in tests/gpu refuse cuInit, which
// the SDK must never call and the command must.
//
//   MACHINE_INIT_ERROR, MACHINE_SUBSCRIBE_ERROR   what cuInit and cuptiSubscribe return
#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace {

bool driver_works = false;

int error_from(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? static_cast<int>(std::strtol(value, nullptr, 10)) : 0;
}

template <class Number>
int answer(Number* out, Number value) {
  *out = value;
  return 0;
}

// As some releases of the real library do.
int crash_without_driver() {
  if (!driver_works) std::abort();
  return 0;
}

}  // namespace

#define SUCCEEDS(name) \
  int name() { return crash_without_driver(); }

extern "C" {

int cuInit(unsigned) {
  const int error = error_from("MACHINE_INIT_ERROR");
  driver_works = error == 0;
  return error;
}
int cuDriverGetVersion(int* version) { return answer(version, 13000); }
int cuDeviceGetCount(int* count) { return answer(count, 2); }
int cuDeviceGetName(char* name, int size, int) {
  return std::snprintf(name, static_cast<std::size_t>(size), "Test") < 0;
}
int cuptiGetVersion(std::uint32_t* version) { return crash_without_driver() + answer(version, 130000U); }
int cuptiSubscribe() { return crash_without_driver() + error_from("MACHINE_SUBSCRIBE_ERROR"); }

SUCCEEDS(cuDeviceGet)
SUCCEEDS(cuDeviceGetAttribute)
SUCCEEDS(cuDeviceTotalMem_v2)
SUCCEEDS(cuDevicePrimaryCtxGetState)
SUCCEEDS(cuDevicePrimaryCtxRetain)
SUCCEEDS(cuDevicePrimaryCtxRelease_v2)
SUCCEEDS(cuCtxPushCurrent_v2)
SUCCEEDS(cuCtxPopCurrent_v2)
SUCCEEDS(cuCtxSynchronize)
SUCCEEDS(cuptiUnsubscribe)
SUCCEEDS(cuptiSetThreadIdType)
SUCCEEDS(cuptiActivityRegisterCallbacks)
SUCCEEDS(cuptiActivityEnable)
SUCCEEDS(cuptiActivityDisable)
SUCCEEDS(cuptiActivityFlushAll)
SUCCEEDS(cuptiActivityGetNextRecord)
SUCCEEDS(cuptiActivityGetNumDroppedRecords)
SUCCEEDS(cuptiGetTimestamp)
SUCCEEDS(cuptiGetCallbackName)
SUCCEEDS(_v)
}
