// Why the GPU is not traced, and what to do about it. CUPTI is never asked for its own words: that call can crash.
#pragma once

#include <stepprof/detail/gpu/catalogue.hpp>
#include <stepprof/detail/gpu/cupti.hpp>
#include <stepprof/detail/gpu/driver.hpp>
#include <stepprof/detail/gpu/records.hpp>
#include <stepprof/detail/os/files.hpp>
#include <stepprof/detail/trace/kernels.hpp>
#include <string>

namespace stepprof::detail::gpu {

inline std::string not_traced(const std::string& why) {
  return "the GPU is not traced, so the figures are the host's: " + why + " STEPPROF_GPU=off silences this.";
}

inline constexpr const char* kInstallDriver = "Install the NVIDIA driver; in Docker, run with --gpus all.";

// A program that links CUDA's runtime need not use it, so this is a fault only where it could not.
inline bool runtime_lacks_driver() {
  return !os::loaded_library("libcudart.so").empty() && !Driver::is_loaded() && !os::exists("/dev/nvidiactl") &&
         !os::exists("/dev/dxg") && !os::exists("/dev/nvmap");
}

inline std::string no_driver_text() {
  return std::string("the program links CUDA, but there is no driver on this machine. ") + kInstallDriver;
}

inline std::string driver_failure_text(int code) {
  if (code == kDriverIsStub) {
    return std::string("there is no driver: the libcuda that was loaded is the toolkit's stub. ") +
           "Take the stubs folder off LD_LIBRARY_PATH. " + kInstallDriver;
  }
  if (code == kDriverHasNoDevice) {
    return "the driver sees no GPU. Check nvidia-smi and CUDA_VISIBLE_DEVICES; in Docker, run with --gpus all.";
  }
  return "the CUDA driver does not work (error " + std::to_string(code) +
         "). Check nvidia-smi; after a driver update, reboot.";
}

inline const char* cupti_cause(int code) {
  switch (code) {
    case 15:
    case 999:
      return "the driver is too old for this libcupti. Update the driver, or set STEPPROF_CUPTI to an older one";
    case 2:
      return "this libcupti does not know the GPU. Set STEPPROF_CUPTI to a newer one";
    case 35:
      return "this user lacks the privilege to trace. On Linux, load the driver with "
             "NVreg_RestrictProfilingToAdminUsers=0, or give the container --cap-add SYS_ADMIN; on WSL2, allow GPU "
             "performance counters in the NVIDIA Control Panel";
    case 39:
      return "another profiler is attached, such as Nsight or PyTorch's. Use one GPU profiler at a time";
    case 33:
    case 40:
      return "this virtual GPU does not allow profiling. Ask the host's administrator to enable it";
    case 41:
      return "the GPU is in confidential compute mode. Switch it to devtools mode";
    case 42:
      return "this model of GPU does not allow profiling. Use another";
    default:
      return "CUPTI failed. Set STEPPROF_CUPTI to the libcupti of the program's own toolkit";
  }
}

// `records` are those of a forced flush, in order of launch.
inline std::string unfinished_text(const std::vector<Record>& records, const Catalogue& catalogue) {
  std::string text = "the GPU did not finish within 3 s, so the last steps are left out of its figures.";
  for (const Record& record : records) {
    if (record.is_call || record.is_sound) continue;
    return text + " It was held up by " + in_quotes(readable_kernel_name(catalogue.name(record.name)), 200) +
           " on GPU " + std::to_string(record.device) + '.';
  }
  return text;
}

// `source` names the library and both versions.
inline std::string cupti_failure_text(const CuptiError& error, const std::string& source) {
  return cupti_cause(error.code) + (" (" + std::string(error.call)) + " returned " + std::to_string(error.code) + "; " +
         source + ").";
}

}  // namespace stepprof::detail::gpu
