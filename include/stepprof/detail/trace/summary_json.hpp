// A summary as JSON. Its keys are public: they may be added to, never renamed.
#pragma once

#include <stepprof/detail/trace/summary.hpp>
#include <string>
#include <vector>

namespace stepprof::detail {

inline constexpr int kSummaryFormatVersion = 1;

class JsonObject {
 public:
  JsonObject& raw(std::string_view key, const std::string& json) {
    add_item(members_, json_string(key) + ": " + json);
    return *this;
  }
  JsonObject& text(std::string_view key, std::string_view value) { return raw(key, json_string(value)); }
  JsonObject& number(std::string_view key, double value) { return raw(key, json_number(value)); }
  template <class Integer>
  JsonObject& integer(std::string_view key, Integer value) {
    return raw(key, std::to_string(value));
  }
  template <class Number>
  JsonObject& millis(std::string_view key, Number nanos) {
    return number(key, ratio(nanos, kMillisecond));
  }
  JsonObject& null(std::string_view key) { return raw(key, "null"); }

  std::string json() const { return '{' + members_ + '}'; }

 private:
  std::string members_;
};

template <class Items, class ToJson>
std::string json_array(const Items& items, ToJson to_json) {
  std::string elements;
  for (const auto& item : items) add_item(elements, to_json(item).json());
  return '[' + elements + ']';
}

inline std::string time_rows_json(const std::vector<TimeRow>& rows) {
  return json_array(rows, [](const TimeRow& row) {
    return JsonObject()
        .text("name", row.name)
        .integer("calls", row.calls)
        .millis("total_ms", row.total_ns)
        .millis("self_ms", row.self_ns)
        .raw("other_thread", row.on_other_thread ? "true" : "false");
  });
}

inline std::string gpu_json(const GpuSummary& gpu) {
  JsonObject idle;
  for (const Activity activity :
       {Activity::kInput, Activity::kLaunch, Activity::kHostCompute, Activity::kWait, Activity::kAside}) {
    idle.millis(kActivityNames[index_of(activity)].key, gpu.idle_ns[activity]);
  }
  const auto device_json = [](const GpuSummary::Busy& device) {
    return JsonObject().integer("id", device.device).millis("busy_ms", device.busy_ns);
  };
  return JsonObject()
      .raw("devices", json_array(gpu.devices, device_json))
      .raw("idle_ms", idle.json())
      .raw("kernels", time_rows_json(gpu.kernels))
      .json();
}

inline std::string step_time_json(const Summary& summary) {
  JsonObject times;
  times.millis("mean", summary.mean_ns).millis("median", summary.median_ns).millis("p99", summary.p99_ns);
  times.millis("slowest", summary.slowest_ns);
  return (summary.first_step_ns ? times.millis("first", *summary.first_step_ns) : times.null("first")).json();
}

inline std::string breakdown_json(const Summary& summary) {
  JsonObject breakdown;
  for (std::size_t i = 0; i < kActivityCount; ++i) breakdown.millis(kActivityNames[i].key, summary.spent_ns.values[i]);
  return breakdown.json();
}

// One element of "runs", open for more members.
inline JsonObject summary_object(const Summary& summary) {
  const auto rate_json = [](const Rate& rate) {
    return JsonObject().text("name", rate.name).number("per_second", rate.per_second);
  };
  JsonObject run;
  run.text("name", summary.name).integer("hosts", summary.hosts).integer("steps", summary.steps);
  run.raw("step_ms", step_time_json(summary)).raw("breakdown_ms", breakdown_json(summary));
  run.raw("input_measured", summary.input_is_measured ? "true" : "false").text("verdict", verdict(summary));
  run.integer("slowest_step", summary.slowest_label);
  run.raw("drift", summary.drift ? json_number(*summary.drift) : "null");
  run.raw("throughput", json_array(summary.rates, rate_json)).millis("wall_ms", summary.wall_ns);
  run.raw(
      "between_steps_ms",
      JsonObject().millis("aside", summary.asides_between_ns).millis("unmarked", summary.unmarked_between_ns).json());
  run.raw("scopes", time_rows_json(summary.scopes)).integer("dropped_events", summary.dropped.total());
  run.raw("gpu", summary.gpu ? gpu_json(*summary.gpu) : "null");
  return run;
}

inline std::string summaries_json(const std::vector<JsonObject>& runs) {
  const std::string array = json_array(runs, [](const JsonObject& run) -> const JsonObject& { return run; });
  return JsonObject().integer("format_version", kSummaryFormatVersion).raw("runs", array).json() + '\n';
}

}  // namespace stepprof::detail
