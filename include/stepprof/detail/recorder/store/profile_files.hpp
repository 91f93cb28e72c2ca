// Names each capture's run, publishes its file whole, and keeps the process within its disk cap.
#pragma once

#include <algorithm>
#include <stepprof/detail/recorder/records/snapshot.hpp>
#include <stepprof/detail/recorder/store/log_folder.hpp>
#include <stepprof/detail/xplane/schema.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// The bytes of all the profiles that the process has on disk, from any session.
using DiskUse = std::atomic<std::uint64_t>;

class ProfileFiles {
 public:
  ProfileFiles(const Settings& settings, LogFolder& folder, DiskUse& disk_use)
      : settings_(settings), folder_(folder), charged_bytes_(disk_use) {}

  // Past the cap, only captures that already have a place on disk are saved.
  bool is_full() const noexcept { return charged_bytes_ >= settings_.limits.disk_bytes(); }
  bool has_room_for(const Snapshot& snapshot) const { return !is_full() || saved_runs_.count(snapshot.key) != 0; }

  // Returns the run that the snapshot is saved in. The log folder must exist. XProf shows only the steps that all hosts
  // of a run have, so a rank with no steps, such as a parameter server, moves to its own run once another rank has
  // saved some.
  String run_of(const Snapshot& snapshot, bool has_steps) {
    String run = usual_run_of(snapshot);
    if (!settings_.has_peers || snapshot.origin == Origin::kSlow) return run;
    const String mark = folder_.job_file(run + ".has_steps");
    if (has_steps && !os::exists(mark)) os::create_file(mark);
    return has_steps || !os::exists(mark) ? run : stepless_prefix() + run;
  }

  // Saves the file with write(NewFile&), which returns the size that it wrote. Returns an errno value. After a failure,
  // the file from the previous save is intact.
  template <class Write>
  int publish(const Snapshot& snapshot, const String& run, Write write) {
    const String run_folder = folder_.run_folder(run);
    std::uint64_t bytes = 0;
    int error = os::make_folders(run_folder);
    if (error == 0) {
      error = os::replace_file(file_of(run), [&](os::NewFile& file) {
        bytes = write(file);
        return bytes > xplane::kMaxFileBytes ? EFBIG : 0;
      });
    }
    if (error != 0) {
      os::remove_folder_if_empty(run_folder);
      return error;
    }
    os::remove_file(run_folder + '/' + String(xplane::kCacheMarker));
    SavedRun& saved = saved_runs_[snapshot.key];
    if (!saved.run.empty() && saved.run != run) leave_run(saved.run);
    // Each run also costs a folder, a line in the viewer's menu, and the viewer's cache.
    bytes = std::max<std::uint64_t>(bytes, kMebibyte);
    charged_bytes_ += bytes - saved.bytes;
    saved = {run, snapshot.first_index, bytes};
    return 0;
  }

  String file_of(const String& run) const {
    return folder_.run_folder(run) + '/' + settings_.host + String(xplane::kFileSuffix);
  }

  Vector<String> files() const {
    Vector<String> paths;
    paths.reserve(saved_runs_.size());
    for (const auto& entry : saved_runs_) paths.push_back(file_of(entry.second.run));
    return paths;
  }

 private:
  struct SavedRun {
    String run;
    std::int64_t first_index = 0;
    std::uint64_t bytes = 0;
  };

  static bool is_replacement(const SavedRun& saved, const Snapshot& snapshot) noexcept {
    return snapshot.origin == Origin::kSlow && saved.first_index != snapshot.first_index;
  }

  // XProf opens the run whose name sorts last, so a run without steps gets a name that sorts first.
  String stepless_prefix() const { return "0_steps_rank" + decimal(settings_.rank) + '_'; }

  // A run keeps its name from its first save on.
  String usual_run_of(const Snapshot& snapshot) const {
    const auto known = saved_runs_.find(snapshot.key);
    if (known != saved_runs_.end() && !is_replacement(known->second, snapshot)) {
      const String& run = known->second.run;
      return starts_with(run, stepless_prefix()) ? run.substr(stepless_prefix().size()) : run;
    }
    const String wanted = wanted_name(snapshot);
    String run = wanted;
    for (int attempt = 2; is_taken(run); ++attempt) run = wanted + '_' + decimal(attempt);
    return run;
  }

  // The name is made only of what all ranks agree on. A slow step is the exception, as it belongs to one rank.
  String wanted_name(const Snapshot& snapshot) const {
    const Plan& plan = settings_.plan;
    const String& job = folder_.job();
    const String step = "_step" + decimal(snapshot.first_index);
    switch (snapshot.origin) {
      case Origin::kSlow:
        return job + "_slow" + decimal(snapshot.slow_index) +
               (settings_.has_peers ? "_rank" + decimal(settings_.rank) : "");
      case Origin::kRecent:
        return settings_.named_by_user && plan.windows.empty() ? job : job + "_last";
      case Origin::kRecentCopy:
        return job + "_last" + step;
      default:
        // A user who names the run of a single capture gets just that name.
        const bool is_the_planned_one =
            plan.windows.size() == 1 && plan.windows[0].period == 0 && plan.windows[0].first == snapshot.first_index;
        return settings_.named_by_user && is_the_planned_one ? job : job + step;
    }
  }

  bool is_taken(const String& run) const {
    return os::exists(file_of(run)) || std::any_of(saved_runs_.begin(), saved_runs_.end(),
                                                   [&run](const auto& entry) { return entry.second.run == run; });
  }

  // Removes this rank's file and whatever the viewer has cached there, and nothing else.
  void leave_run(const String& run) const {
    const String run_folder = folder_.run_folder(run) + '/';
    os::remove_file(file_of(run));
    for (const String& name : os::list_folder(run_folder)) {
      if (xplane::is_cache_file(name)) os::remove_file(run_folder + name);
    }
    os::remove_folder_if_empty(run_folder);
  }

  const Settings& settings_;
  LogFolder& folder_;
  DiskUse& charged_bytes_;
  Map<std::uint64_t, SavedRun> saved_runs_;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
