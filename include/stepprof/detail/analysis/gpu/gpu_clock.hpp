// Repairs a GPU's timestamps, which can be skewed or jump. No work is ever removed for its time.
//
// Work begins after its launch and ends before its record arrives, which bounds the error of each timestamp.
// Consecutive work whose bounds agree is taken to share one error.
#pragma once

#include <algorithm>
#include <stepprof/detail/analysis/model/gpu_trace.hpp>
#include <utility>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// Holds the least and the most by which one piece of work may be moved in time.
struct ShiftBounds {
  Nanos least = -kForever;  // Stays unbounded if the launch is unknown.
  Nanos most = kForever;
  // Applies if the host's next wait was for this work, which is likely but not known.
  Nanos most_by_wait = kForever;
};

// Gives the work [first, end) one shift, so that its shortest delay after a launch becomes zero.
inline void shift_together(const Vector<ShiftBounds>& bounds, std::size_t first, std::size_t end,
                           Vector<Nanos>& shifts) {
  ShiftBounds all;
  for (std::size_t i = first; i < end; ++i)
    all = {std::max(all.least, bounds[i].least), std::min(all.most, bounds[i].most)};
  for (std::size_t i = first; i < end; ++i) shifts[i] = all.least != -kForever ? all.least : all.most;
}

// Repairs the work [first, end), whose bounds agree. If most of it is wrong, all of it is moved together. Otherwise
// only each consecutive run of wrong work is.
inline void repair_group(const Vector<ShiftBounds>& bounds, std::size_t first, std::size_t end, Vector<Nanos>& shifts) {
  const auto is_wrong = [&](std::size_t i) {
    return bounds[i].least > kClockTolerance || bounds[i].most < -kClockTolerance;
  };
  std::size_t wrong = 0;
  for (std::size_t i = first; i < end; ++i) wrong += is_wrong(i) ? 1U : 0U;
  if (2 * wrong > end - first) return shift_together(bounds, first, end, shifts);
  for (std::size_t from = first, to = first; from < end; from = ++to) {
    while (to < end && is_wrong(to)) ++to;
    shift_together(bounds, from, to, shifts);
  }
}

// Returns the shift that corrects a GPU clock that is slightly ahead, or 0. The only signs of such a clock are that all
// work starts late, and that some ends after the host's wait for it has returned.
inline Nanos shift_for_fast_clock(const Vector<ShiftBounds>& bounds) {
  ShiftBounds all;
  for (const ShiftBounds& one : bounds) {
    all = {std::max(all.least, one.least), std::min(all.most, one.most), std::min(all.most_by_wait, one.most_by_wait)};
  }
  const bool is_cured = all.least <= std::min(all.most, all.most_by_wait);
  return all.most_by_wait < -kFastClockMargin && is_cured ? all.least : 0;
}

// Returns how far to move each piece of work. `bounds` must be those of one device, in order of launch.
inline Vector<Nanos> clock_shifts(const Vector<ShiftBounds>& bounds) {
  const Nanos for_all = shift_for_fast_clock(bounds);
  Vector<Nanos> shifts(bounds.size(), for_all);
  if (for_all != 0) return shifts;
  std::size_t first = 0;
  ShiftBounds agreed;
  for (std::size_t i = 0; i < bounds.size(); ++i) {
    agreed = {std::max(agreed.least, bounds[i].least), std::min(agreed.most, bounds[i].most)};
    if (agreed.least <= agreed.most) continue;
    repair_group(bounds, std::exchange(first, i), i, shifts);
    agreed = bounds[i];
  }
  repair_group(bounds, first, bounds.size(), shifts);
  return shifts;
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
