#include "diff/jobs.hpp"

#include <nlohmann/json.hpp>
#include <stepprof/detail/analysis/print/summary_json.hpp>

#include "read/find/file_names.hpp"
#include "read/find/input.hpp"
#include "support/output.hpp"
#include "support/strings.hpp"

namespace stepprof::detail::command {
namespace {

constexpr std::size_t kMaxSummaryBytes = 16 << 20;

// The SDK names a capture JOB, JOB_last, JOB_step100, JOB_last_step100 or JOB_slow100_rank3, and adds _2 to a name that
// is taken. Returns how late it comes among the job's, or nothing if it is not the job's.
std::optional<std::int64_t> place_in_job(std::string_view capture, std::string_view job) {
  if (!starts_with(capture, job)) return std::nullopt;
  capture.remove_prefix(job.size());
  if (capture.empty()) return -1;
  take_numbered(capture, "_");
  take_numbered(capture, "_rank");
  if (take_numbered(capture, "_slow")) return capture.empty() ? std::optional(kForever) : std::nullopt;
  const std::optional<std::int64_t> step = take_numbered(capture, "_step");
  if (capture == "_last") return step.value_or(-1);
  return capture.empty() ? step : std::nullopt;
}

// By log folder and name.
using JobTable = std::map<std::pair<fs::path, std::string>, Job>;

JobTable summarised_jobs(const Located& found) {
  JobTable jobs;
  for (const ProfileFile& file : found.summaries) {
    const auto [name, rank] = summarised_in(file.path);
    Job& job = jobs[{resolved(fs::absolute(file.path).parent_path()), name}];
    job.name = name;
    job.summaries.emplace(rank, file);
  }
  return jobs;
}

// Either the run's folder or the way to it may be a link, so it is tried as it was written and as it really is.
std::pair<Job*, std::int64_t> job_of(const Run& run, JobTable& jobs) {
  const fs::path written = fs::absolute(run.files[0].path).lexically_normal().parent_path();
  for (const fs::path& folder : {written, resolved(written)}) {
    const fs::path log_folder = resolved(folder.parent_path().parent_path().parent_path());
    // Backwards, so that the job "a_step1" is asked before the job "a".
    for (auto entry = jobs.rbegin(); entry != jobs.rend(); ++entry) {
      if (entry->first.first != log_folder) continue;
      if (const auto place = place_in_job(folder.filename().string(), entry->second.name)) {
        return {&entry->second, *place};
      }
    }
  }
  return {nullptr, 0};
}

double nanos_in(const nlohmann::json& object, const char* key) {
  constexpr double kMostMillis = 1e12;
  const double millis = object.at(key).get<double>();
  if (millis < 0 || millis > kMostMillis) throw std::range_error(std::string(key) + " is no possible time");
  return millis * kMillisecond;
}

Summary summary_in(const nlohmann::json& run) {
  const auto whole_nanos = [](const nlohmann::json& object, const char* key) -> Nanos {
    return std::llround(nanos_in(object, key));
  };
  Summary summary;
  const nlohmann::json& times = run.at("step_ms");
  if (!times.at("first").is_null()) summary.first_step_ns = whole_nanos(times, "first");
  summary.steps = run.at("steps").get<std::int64_t>();
  if (summary.steps < (summary.first_step_ns ? 2 : 1)) throw std::range_error("it counts too few steps");
  summary.measured_steps = summary.steps - (summary.first_step_ns ? 1 : 0);
  summary.mean_ns = nanos_in(times, "mean");
  summary.median_ns = whole_nanos(times, "median");
  summary.p99_ns = whole_nanos(times, "p99");
  summary.slowest_ns = whole_nanos(times, "slowest");
  summary.slowest_label = run.at("slowest_step").get<std::int64_t>();
  for (const Activity on_host : {Activity::kInput, Activity::kHostCompute, Activity::kWait, Activity::kAside}) {
    summary.spent_ns[on_host] = nanos_in(run.at("breakdown_ms"), kActivityNames[index_of(on_host)].key);
  }
  summary.wall_ns = whole_nanos(run, "wall_ms");
  summary.asides_between_ns = whole_nanos(run.at("between_steps_ms"), "aside");
  summary.unmarked_between_ns = whole_nanos(run.at("between_steps_ms"), "unmarked");
  if (const nlohmann::json split = run.value("thread_time", nlohmann::json()); !split.is_null()) {
    ThreadTime& time = summary.thread_time.emplace();
    time.blocked = nanos_in(split, "blocked_ms");
    time.runnable = nanos_in(split, "runnable_ms");
    time.step_ns = summary.mean_ns;
  }
  for (const nlohmann::json& rate : run.at("throughput")) {
    const nlohmann::json& amount = rate.at("per_second");  // Null if a count was not finite.
    summary.rates.push_back({rate.at("name").get<std::string>(), amount.is_null() ? 0 : amount.get<double>()});
  }
  for (const nlohmann::json& pool : run.value("memory", nlohmann::json::array()))
    summary.memory.push_back({pool.at("name").get<std::string>(), pool.at("peak_bytes").get<std::int64_t>()});
  return summary;
}

}  // namespace

fs::path Job::path() const {
  if (!capture) return summaries.begin()->second.path;
  return capture->files.size() == 1 ? capture->files[0].path : capture->folder;
}

std::vector<Job> captures_in(const Located& found) {
  std::vector<Job> jobs;
  jobs.reserve(found.runs.size());
  for (const Run& run : found.runs) jobs.push_back({run.name, run, {}});
  return jobs;
}

std::vector<Job> jobs_in(const Located& found, const fs::path& root) {
  JobTable summarised = summarised_jobs(found);
  std::vector<Job> jobs;
  std::map<const Job*, std::pair<std::size_t, std::int64_t>> listed;  // Into `jobs`, and its capture's place.
  for (const Run& run : found.runs) {
    const auto [job, place] = job_of(run, summarised);
    if (job == nullptr) {
      jobs.push_back({run.name, run, {}});
      continue;
    }
    const auto [entry, is_new] = listed.try_emplace(job, jobs.size(), place);
    if (is_new) jobs.push_back(*job);
    auto& [index, earliest] = entry->second;
    if (place <= earliest) jobs[index].capture = run;
    earliest = std::min(earliest, place);
  }
  std::vector<Job> uncaptured;
  for (const auto& entry : summarised) {
    const Job& job = entry.second;
    if (listed.count(&job) == 0 && is_within(job.path(), root)) uncaptured.push_back(job);
  }
  std::stable_sort(uncaptured.begin(), uncaptured.end(), [](const Job& a, const Job& b) {
    return a.summaries.begin()->second.written_ns < b.summaries.begin()->second.written_ns;
  });
  jobs.insert(jobs.begin(), uncaptured.begin(), uncaptured.end());
  return jobs;
}

bool is_unfinished(const Job& job) {
  const nlohmann::json::json_pointer finished("/runs/0/finished");
  return std::any_of(job.summaries.begin(), job.summaries.end(), [&finished](const auto& entry) {
    const auto parsed = nlohmann::json::parse(read_whole(entry.second, kMaxSummaryBytes), nullptr, false);
    return parsed.contains(finished) && parsed.at(finished) == nlohmann::json(false);
  });
}

Summary read_job_summary(const ProfileFile& file) {
  const std::string text = read_whole(file, kMaxSummaryBytes);
  const std::string remedy = " or remove it to compare the captures alone.";
  try {
    const nlohmann::json parsed = nlohmann::json::parse(text);
    if (parsed.at("format_version").get<int>() <= kSummaryFormatVersion) return summary_in(parsed.at("runs").at(0));
  } catch (const std::exception& error) {
    throw Failure(file.path.string() + " is no sound job summary: " + shortened(error.what(), 200) +
                  ". Copy it again," + remedy);
  }
  throw Failure("a later stepprof wrote " + file.path.string() + ". Update this command," + remedy);
}

}  // namespace stepprof::detail::command
