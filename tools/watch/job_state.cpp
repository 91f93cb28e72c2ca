#include "watch/job_state.hpp"

#include <fstream>
#include <nlohmann/json.hpp>
#include <stepprof/detail/analysis/print/summary_json.hpp>
#include <stepprof/detail/os/liveness.hpp>
#include <stepprof/detail/recorder/records/save_policy.hpp>

#include "read/find/file_names.hpp"
#include "support/strings.hpp"

namespace stepprof::detail::command {
namespace {

// Beyond the time at which a rank's next summary is due. A large save holds it up for some seconds.
constexpr Nanos kSilentIfStalled = 10 * kSecond;
constexpr Nanos kSilentIfDead = 60 * kSecond;
// On another host, nothing tells a long first step from a job that died in it.
constexpr Nanos kLongestFirstStep = 600 * kSecond;

enum class Process : std::uint8_t { kElsewhere, kGone, kSuspended, kAlive };

Process process_at(std::string_view address) {
  const std::string id(take_until(address, ' '));
  if (address.empty() || address != os::process_table_name()) return Process::kElsewhere;
  const std::string state = os::stat_field(id, os::ProcField::kState);
  if (state.empty() || state == "Z") return Process::kGone;
  return state == "T" ? Process::kSuspended : Process::kAlive;
}

// Empty if it cannot be listed, as while it does not exist.
std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code ignored;
  return {fs::directory_iterator(folder, ignored), fs::directory_iterator()};
}

// Empty for a file that is no summary.
std::string job_summarised_in(const fs::path& file) {
  return is_summary_name(file.filename().string()) ? summarised_in(file).job : "";
}

Nanos watched_nanos(const nlohmann::json& millis) {
  return std::llround(std::clamp(millis.get<double>(), 0.0, 1e12) * kMillisecond);
}

Summary pace_in(const nlohmann::json& breakdown, const nlohmann::json& steps_per_second) {
  Summary pace;
  for (std::size_t i = 0; i < kKindCount; ++i)
    pace.mean_ns += pace.spent_ns.values[i] = to_double(watched_nanos(breakdown.at(kActivityNames[i].key)));
  pace.rates.push_back({"steps", 0, steps_per_second.get<double>()});
  return pace;
}

// A capture knows more than the whole job's figures do, but it may be old.
std::string top_finding_in(const nlohmann::json& run) {
  for (const char* list : {"/findings/0/message", "/live/capture_findings/0/message"}) {
    const nlohmann::json::json_pointer message(list);
    if (run.contains(message))
      return (starts_with(list, "/live") ? "In a capture: " : "") + run.at(message).get<String>();
  }
  return run.at("verdict");
}

std::pair<Life, std::string> life_of(const nlohmann::json& run, Nanos age_ns) {
  const nlohmann::json& live = run.at("live");
  const Process process = process_at(live.at("process").get<std::string>());
  const Nanos overdue_ns = age_ns - watched_nanos(live.at("interval_ms"));
  const std::string silence = "it has written nothing for " + duration_text(age_ns);
  if (process == Process::kGone) return {Life::kDied, "its process is gone, and did not exit in order"};
  if (process == Process::kSuspended) return {Life::kStalled, "its process is suspended"};
  if (overdue_ns > kSilentIfDead) return {Life::kDied, silence + ", so it is dead or cut off from the log folder"};
  if (overdue_ns > kSilentIfStalled) return {Life::kStalled, silence};
  const Nanos quiet_ns = watched_nanos(live.at("quiet_ms"));
  if (stall_after(quiet_ns, watched_nanos(run.at("step_ms").at("median"))).quiet_ns == 0) return {Life::kRunning, ""};
  return {Life::kStalled, "no step has ended for " + duration_text(quiet_ns) + ", since step " +
                              decimal(live.at("last_step").get<std::int64_t>())};
}

}  // namespace

Nanos LogWatcher::age_ns(const fs::path& file) {
  const fs::file_time_type now = fs::file_time_type::clock::now();
  std::error_code ignored;
  const fs::file_time_type written = fs::last_write_time(file, ignored);
  if (ignored) return kForever;
  Sighting& seen = sightings_.try_emplace(file, Sighting{written, std::min(written, now)}).first->second;
  if (seen.written != written) seen = {written, now};
  return std::chrono::nanoseconds(now - seen.changed).count();
}

RankState LogWatcher::read_rank(const fs::path& file) {
  // Twice, because a process that writes its last summary and exits between the two looks must not count as dead.
  RankState state;
  for (int look = 0; look < 2 && (look == 0 || state.life == Life::kDied); ++look) {
    const nlohmann::json parsed = nlohmann::json::parse(std::ifstream(file));
    if (parsed.at("format_version").get<int>() > kSummaryFormatVersion) throw Failure("a later stepprof wrote it");
    const nlohmann::json& run = parsed.at("runs").at(0);
    state = RankState();
    state.rank = run.value("rank", 0);
    state.steps = run.at("steps");
    state.wall_ns = watched_nanos(run.at("wall_ms"));
    state.finding = run.contains("findings") ? top_finding_in(run) : "";
    if (run.value("finished", true)) {
      state.pace = pace_in(run.at("breakdown_ms"), ratio(state.steps, state.wall_ns) * kSecond);
    } else {
      const nlohmann::json& recent = run.at("live").at("recent");
      state.pace = pace_in(recent.at("breakdown_ms"), recent.at("steps_per_wall_second"));
      std::tie(state.life, state.cause) = life_of(run, age_ns(file));
    }
  }
  return state;
}

JobState LogWatcher::state_of(const std::string& job) {
  JobState state{job, Life::kStarting, "", {}};
  for (const fs::path& file : entries_of(folder_)) {
    if (job_summarised_in(file) != job || !fs::is_regular_file(file)) continue;
    try {
      state.ranks.push_back(read_rank(file));
    } catch (const std::exception& error) {
      if (!fs::exists(file)) continue;
      throw Failure(file.string() + " is no job summary that this command can read: " + shortened(error.what(), 200) +
                    ". Remove it, or update the command.");
    }
  }
  if (state.ranks.empty()) {
    const fs::path marker = folder_ / ".stepprof" / job / "job";
    const std::string text = os::read_small_file(marker).value_or("");
    const Process founder = process_at(trimmed(std::string_view(text).substr(text.rfind('\t') + 1)));
    if (founder == Process::kGone ||
        (founder == Process::kElsewhere && !text.empty() && age_ns(marker) > kLongestFirstStep))
      state.life = Life::kDied;
    return state;
  }
  std::sort(state.ranks.begin(), state.ranks.end(),
            [](const RankState& a, const RankState& b) { return a.rank < b.rank; });
  // A job runs while any rank does, and has ended only if all have.
  const auto order = [](const RankState& rank) { return std::pair(is_over(rank.life), rank.life != Life::kDied); };
  const RankState& telling =
      *std::min_element(state.ranks.begin(), state.ranks.end(),
                        [&order](const RankState& a, const RankState& b) { return order(a) < order(b); });
  state.life = telling.life;
  state.cause = (state.ranks.size() > 1 ? "on rank " + decimal(telling.rank) + ", " : "") + telling.cause;
  return state;
}

std::optional<JobState> LogWatcher::newest_job() {
  std::map<std::string, Nanos> ages;
  const auto note = [&](const std::string& job, const fs::path& file) {
    if (job.empty() || !fs::is_regular_file(file)) return;
    Nanos& least = ages.try_emplace(job, kForever).first->second;
    least = std::min(least, age_ns(file));
  };
  for (const fs::path& file : entries_of(folder_)) note(job_summarised_in(file), file);
  for (const fs::path& job : entries_of(folder_ / ".stepprof")) note(job.filename(), job / "job");
  std::multimap<Nanos, std::string> newest_first;
  for (const auto& [job, age] : ages) newest_first.emplace(age, job);
  std::optional<JobState> newest;
  for (const auto& [age, job] : newest_first) {
    if (newest && age > kLongestFirstStep) break;
    JobState state = state_of(job);
    if (!is_over(state.life)) return state;
    if (!newest) newest = std::move(state);
  }
  return newest;
}

}  // namespace stepprof::detail::command
