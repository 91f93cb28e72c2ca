// Options and variables, checked and merged into what one session runs with.
#pragma once

#include <algorithm>
#include <array>
#include <stepprof/detail/api/options.hpp>
#include <stepprof/detail/capture/launcher.hpp>
#include <stepprof/detail/capture/plan.hpp>
#include <string>
#include <vector>

namespace stepprof::detail {

inline constexpr std::size_t kMaxStepPoolBytes = 16 * kMebibyte;

// How STEPPROF_MAX_MB is shared out. The half that is not named here is the saver's working memory.
struct Limits {
  static constexpr std::size_t kFixedMebibytes = 6;  // Stacks, code and buffers, whatever the cap.

  std::uint64_t events = static_cast<std::uint64_t>(Options().max_events);
  std::size_t mebibytes = static_cast<std::size_t>(Options().max_mb);

  std::size_t event_pool_bytes() const noexcept { return mebibytes * kMebibyte / 16 * 3; }
  std::size_t step_pool_bytes() const noexcept { return mebibytes * kMebibyte / 16; }
  std::size_t capture_bytes() const noexcept {
    return (mebibytes - std::min(kFixedMebibytes, mebibytes / 2)) * kMebibyte / 4;
  }
  std::size_t gpu_inbox_bytes() const noexcept { return mebibytes * kMebibyte / 16; }
  std::size_t distinct_names() const noexcept { return mebibytes * 128; }
  std::int64_t steps() const noexcept { return std::min(kMaxCaptureSteps, static_cast<std::int64_t>(mebibytes) * 400); }
  std::uint64_t disk_bytes() const noexcept { return std::uint64_t{8} * mebibytes * kMebibyte; }
};

struct Settings {
  std::string logdir;  // Absolute, with '/' between its parts.
  Plan plan;
  Limits limits;
  bool print_summary = true;
  bool trace_gpu = true;
  std::string cupti;

  std::string job_name;   // Before a suffix makes it unique in the log folder.
  std::string job_token;  // Processes join one run only if this is equal too.
  bool named_by_user = false;
  std::string host;  // Safe as a file name, and different for each rank.
  int rank = 0;
  int world_size = 1;
  bool has_peers = false;  // Other processes may share this job's runs.

  std::vector<std::string> errors;     // Each left its setting at the default.
  std::vector<std::string> overrides;  // Where a variable won over Options.
};

// `~/` is home, `\` separates like `/`, and a relative path is fixed now, in case the program changes folder.
inline std::string absolute_folder(std::string path, const std::string& home, const std::string& working_folder) {
  std::replace(path.begin(), path.end(), '\\', '/');
  if (path == "~" || starts_with(path, "~/")) path.replace(0, 1, home);
  auto [folder, below_root] = os::anchored(path, working_folder);
  const std::string root = folder;
  for (std::string_view rest = below_root; !rest.empty();) {
    const std::string_view part = take_until(rest, '/');
    if (!part.empty() && part != ".") folder.append("/").append(part);
  }
  return folder == root ? root + '/' : folder;
}

using SettingTexts = std::array<std::string, kSettingCount>;

class SettingsReader {
 public:
  SettingsReader(SettingTexts options, Environment variable)
      : texts_(std::move(options)), variable_(std::move(variable)) {
    for (std::size_t i = 0; i < kSettingCount; ++i) {
      const std::string value(trimmed(variable_(kVariables[i])));
      from_variable_[i] = !value.empty();
      if (value.empty()) continue;
      if (!texts_[i].empty() && texts_[i] != value) {
        settings_.overrides.push_back(kVariables[i] + ('=' + in_quotes(value)) + " wins over " + option_name(i) +
                                      " = " + in_quotes(texts_[i]) + "; unset it to use the program's value.");
      }
      texts_[i] = value;
    }
  }

  // `by_start` is whether start() was called, rather than a first step seen.
  Settings read(bool by_start) && {
    read_logdir();
    read_plan(by_start);
    read_number(Setting::kMaxEvents, 1, 100000000, settings_.limits.events);
    read_number(Setting::kMaxMb, 16, 4096, settings_.limits.mebibytes);
    settings_.print_summary = read_switch(Setting::kSummary, "text");
    settings_.trace_gpu = read_switch(Setting::kGpu, "auto");
    settings_.cupti = text(Setting::kCupti);
    read_identity();
    return std::move(settings_);
  }

 private:
  static constexpr const char* kVariables[kSettingCount] = {
      "STEPPROF_LOGDIR", "STEPPROF_STEPS",   "STEPPROF_RUN", "STEPPROF_RANK", "STEPPROF_MAX_EVENTS",
      "STEPPROF_MAX_MB", "STEPPROF_SUMMARY", "STEPPROF_GPU", "STEPPROF_CUPTI"};

  static std::string option_name(std::size_t setting) {
    return "Options::" + lower_case(std::string_view(kVariables[setting]).substr(std::string_view("STEPPROF_").size()));
  }

  const std::string& text(Setting setting) const { return texts_[index_of(setting)]; }

  void reject(Setting setting, const std::string& problem) {
    const std::size_t i = index_of(setting);
    settings_.errors.push_back((from_variable_[i] ? kVariables[i] : option_name(i)) + '=' + in_quotes(texts_[i]) +
                               ": " + problem + '.');
  }

  void read_logdir() {
    constexpr const char* kDefault = "stepprof-logs";
    std::string path = text(Setting::kLogdir).empty() ? kDefault : text(Setting::kLogdir);
    const std::string home = variable_(os::kHomeVariable);
    const bool needs_home = path == "~" || starts_with(path, "~/") || starts_with(path, "~\\");
    if (contains(path, {"\0", 1}) || (needs_home && home.empty())) {
      reject(Setting::kLogdir, needs_home && home.empty()
                                   ? os::kHomeVariable + std::string(" is not set; use a full path")
                                   : "a path cannot hold a NUL character; remove it");
      path = kDefault;
    }
    const std::string working_folder = os::working_folder();
    // A deleted working folder has no name, and must not turn a relative path into one under the root.
    settings_.logdir = absolute_folder(path, home, working_folder.empty() ? "/proc/self/cwd" : working_folder);
  }

  void read_plan(bool by_start) {
    Plan& plan = settings_.plan;
    plan.windows = {by_start ? Window{} : kAutoWindow};
    if (trimmed(text(Setting::kSteps)).empty()) return;
    std::string problem;
    const auto parsed = parse_plan(text(Setting::kSteps), problem);
    if (!parsed) return reject(Setting::kSteps, problem);
    // start() is what STEPPROF_STEPS=manual waits for. Given in Options, manual waits for a trigger.
    if (!(parsed->is_manual() && by_start && from_variable_[index_of(Setting::kSteps)])) plan = *parsed;
  }

  template <class Number>
  void read_number(Setting setting, std::int64_t least, std::int64_t most, Number& number) {
    if (text(setting).empty()) return;
    const auto value = parse_whole_number(text(setting));
    if (!value || *value < least || *value > most) {
      return reject(setting, "use a whole number from " + std::to_string(least) + " to " + std::to_string(most));
    }
    number = static_cast<Number>(*value);
  }

  bool read_switch(Setting setting, const std::string& on) {
    const std::string value = lower_case(trimmed(text(setting)));
    if (!value.empty() && value != on && value != "off") reject(setting, "use " + on + " or off");
    return value != "off";
  }

  void read_identity() {
    Launch launch = detect_launch(variable_);
    const bool is_alone = launch.world_size == 1 && text(Setting::kRank).empty();
    read_number(Setting::kRank, 0, kMaxRank, launch.rank);
    settings_.rank = std::max(launch.rank, 0);
    settings_.world_size = launch.world_size;
    settings_.host = file_name_from(os::host_name(), "host");
    if (!is_alone) settings_.host += "_rank" + std::to_string(settings_.rank);

    settings_.named_by_user = !text(Setting::kRun).empty();
    const std::string name = settings_.named_by_user ? text(Setting::kRun) : launch.job;
    settings_.job_name = name.empty() ? os::local_time_stamp() : file_name_from(name, "run");
    settings_.has_peers = !is_alone && !name.empty();
    settings_.job_token = settings_.has_peers
                              ? launch.job + ' ' + launch.token + ' ' + std::to_string(launch.world_size)
                              : settings_.host + ' ' + std::to_string(os::process_id());
  }

  SettingTexts texts_;
  std::array<bool, kSettingCount> from_variable_{};
  Environment variable_;
  Settings settings_;
};

}  // namespace stepprof::detail
