// Names each capture's run, publishes its file whole, and keeps the job within its disk cap.
#pragma once

#include <algorithm>
#include <map>
#include <stepprof/detail/capture/log_folder.hpp>
#include <stepprof/detail/capture/snapshot.hpp>
#include <stepprof/detail/xplane/schema.hpp>
#include <string>
#include <vector>

namespace stepprof::detail {

class ProfileFiles {
 public:
  ProfileFiles(const Settings& settings, LogFolder& folder) : settings_(settings), folder_(folder) {}

  // Past the cap, only captures that already have a place on disk are saved.
  bool is_full() const noexcept { return charged_bytes_ >= settings_.limits.disk_bytes(); }
  bool has_room_for(const Snapshot& snapshot) const { return !is_full() || places_.count(snapshot.key) != 0; }

  // The folder has been ensured. A run keeps its name from its first save on.
  std::string run_of(const Snapshot& snapshot) {
    const auto known = places_.find(snapshot.key);
    if (known != places_.end() && !is_replacement(known->second, snapshot)) return known->second.run;
    const std::string wanted = wanted_name(snapshot);
    std::string run = wanted;
    for (int attempt = 2; is_taken(run); ++attempt) run = wanted + '_' + std::to_string(attempt);
    return run;
  }

  // write(NewFile&) returns the size that it wrote. Returns an errno value; the file saved before is then untouched.
  template <class Write>
  int publish(const Snapshot& snapshot, const std::string& run, Write write) {
    const std::string run_folder = folder_.run_folder(run);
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
    os::remove_file(run_folder + '/' + std::string(xplane::kCacheMarker));
    Place& place = places_[snapshot.key];
    if (!place.run.empty() && place.run != run) remove_run(place.run);
    // Each run also costs a folder, a line in the viewer's menu, and the viewer's cache.
    bytes = std::max<std::uint64_t>(bytes, kMebibyte);
    charged_bytes_ += bytes - place.bytes;
    place = {run, snapshot.first_index, bytes};
    return 0;
  }

  std::string file_of(const std::string& run) const {
    return folder_.run_folder(run) + '/' + settings_.host + std::string(xplane::kFileSuffix);
  }

  std::vector<std::string> files() const {
    std::vector<std::string> paths;
    paths.reserve(places_.size());
    for (const auto& entry : places_) paths.push_back(file_of(entry.second.run));
    return paths;
  }

 private:
  struct Place {
    std::string run;
    std::int64_t first_index = 0;
    std::uint64_t bytes = 0;
  };

  static bool is_replacement(const Place& place, const Snapshot& snapshot) noexcept {
    return snapshot.origin == Origin::kSlow && place.first_index != snapshot.first_index;
  }

  // Made only of what all ranks agree on, except for a slow step, which is one rank's own.
  std::string wanted_name(const Snapshot& snapshot) const {
    const Plan& plan = settings_.plan;
    const std::string& job = folder_.job();
    const std::string step = "_step" + std::to_string(snapshot.first_index);
    switch (snapshot.origin) {
      case Origin::kSlow:
        return job + "_slow" + std::to_string(snapshot.slow_index) +
               (settings_.has_peers ? "_rank" + std::to_string(settings_.rank) : "");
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

  bool is_taken(const std::string& run) const {
    return os::exists(file_of(run)) ||
           std::any_of(places_.begin(), places_.end(), [&run](const auto& entry) { return entry.second.run == run; });
  }

  // With whatever the viewer has cached there. The run is this rank's alone.
  void remove_run(const std::string& run) const {
    const std::string run_folder = folder_.run_folder(run) + '/';
    for (const std::string& name : os::list_folder(run_folder)) os::remove_file(run_folder + name);
    os::remove_folder_if_empty(run_folder);
  }

  const Settings& settings_;
  LogFolder& folder_;
  std::map<std::uint64_t, Place> places_;
  std::uint64_t charged_bytes_ = 0;
};

}  // namespace stepprof::detail
