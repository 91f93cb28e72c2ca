// The log folder, and this job's name in it. names.hpp lists what the folder holds.
#pragma once

#include <stepprof/detail/recorder/config/settings.hpp>
#include <stepprof/detail/recorder/store/roster.hpp>
#include <stepprof/detail/xplane/names.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

class LogFolder {
 public:
  // A thousand ranks may share the file system, so each check of it is made on only some of the polls.
  static constexpr Nanos kPollInterval = 250 * kMillisecond;
  static constexpr bool is_due(std::int64_t poll, Nanos interval_ns) noexcept {
    return poll % (interval_ns / kPollInterval) == 0;
  }

  LogFolder(const Settings& settings, Notices& notices)
      : settings_(settings), roster_(settings, settings.logdir, notices) {}

  // Creates whatever is missing, so a folder that was deleted during the job comes back. Returns an errno value.
  int ensure() {
    if (const int error = os::make_folders(settings_.logdir)) return error;
    const int error = os::create_file(path(xplane::kEventFile));
    return error != 0 && error != EEXIST ? error : roster_.enrol();
  }

  // Call this every kPollInterval. Returns true if it is time to call ensure(), and to look for what other ranks have
  // written.
  bool poll(bool has_stepped) {
    ++polls_;
    if (job().empty()) return is_due(polls_, kSecond);
    if (has_stepped && !roster_.is_name_kept()) return true;
    if (!is_due(polls_, kSecond)) return false;
    if (is_due(polls_, 4 * kSecond)) roster_.pulse();
    const std::optional<Nanos> rung_ns = roster_.rung_ns();
    const bool has_rung = !rung_ns || rung_ns != heard_ns_;
    heard_ns_ = rung_ns;
    // Each change of the bell file is reported twice, because a second change in the same tick of the file system's
    // clock would be missed.
    return std::exchange(has_just_rung_, has_rung) || has_rung;
  }

  // Appends the messages that could not go to stderr to the log.
  void write_unprinted_text() const {
    const String text = UnprintedText::take();
    if (!text.empty() && os::make_folders(settings_.logdir) == 0)
      os::NewFile(path(log_names::kMessageLog), os::OpenMode::kAppend).write_at(0, text);
  }

  // Call these functions only after ensure() has succeeded.
  Roster& roster() noexcept { return roster_; }
  const Roster& roster() const noexcept { return roster_; }
  const String& job() const noexcept { return roster_.job(); }
  String job_file(const String& name) const { return roster_.file(name); }

  String path(std::string_view name) const { return settings_.logdir + '/' + String(name); }
  String run_folder(const String& run) const { return path(xplane::kRunsFolder) + '/' + run; }

  String failure_text(int error) const {
    const bool is_full = os::means_full(error);
    return "cannot write to the log folder " + in_quotes(settings_.logdir, 400) + ": " + os::error_text(error) + ". " +
           (is_full ? "Free some space, or set" : "Set") + " STEPPROF_LOGDIR to a folder that this user can write to.";
  }

 private:
  const Settings& settings_;
  Roster roster_;
  std::int64_t polls_ = 0;
  std::optional<Nanos> heard_ns_;
  bool has_just_rung_ = false;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
