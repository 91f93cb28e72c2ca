// Whether the cycle counter runs at one rate, in step on every core.
#pragma once

#include <stepprof/detail/os/system_files.hpp>

namespace stepprof::detail::os {
inline namespace STEPPROF_DETAIL_BACKEND {

// `list` is the kernel's list of clock sources. Hyper-V's "hyperv_clocksource_tsc_page" is not the cycle counter.
inline bool lists_cycle_counter(std::string_view list) {
  for (list = trimmed(list); !list.empty();) {
    if (take_until(list, ' ') == "tsc") return true;
  }
  return false;
}

#if defined(__x86_64__)
inline bool cpu_promises_invariant_counter() noexcept {
  constexpr unsigned kPowerManagementLeaf = 0x80000007;
  constexpr unsigned kInvariantBit = 1U << 8U;
  unsigned eax = kPowerManagementLeaf;
  unsigned edx = 0;
  __asm__("cpuid" : "+a"(eax), "=d"(edx) : : "rbx", "rcx");
  return (edx & kInvariantBit) != 0;
}

// Linux is asked, because hypervisors hide the CPU's flag, and the kernel withdraws a counter that it has seen drift.
inline bool cycle_counter_is_invariant() {
  const String folder = "/sys/devices/system/clocksource/clocksource0/";
  if (lists_cycle_counter(read_system_file(folder + "current_clocksource"))) return true;
  const String available = read_system_file(folder + "available_clocksource");
  return cpu_promises_invariant_counter() && (available.empty() || lists_cycle_counter(available));
}
#else
inline bool cycle_counter_is_invariant() { return true; }
#endif

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::os
