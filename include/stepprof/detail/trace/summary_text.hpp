// A summary as lines for a terminal.
#pragma once

#include <algorithm>
#include <stepprof/detail/trace/summary.hpp>
#include <string>

namespace stepprof::detail {

// "input 4.00 ms (40.0%), host compute 6.00 ms (60.0%)", of the activities that took any time.
inline std::string split_text(const ByActivity<double>& spent_ns, double whole_ns) {
  std::string text;
  for (std::size_t i = 0; i < kActivityCount; ++i) {
    const double time = spent_ns.values[i];
    if (time <= 0) continue;
    add_item(text,
             kActivityNames[i].text + (' ' + duration_text(time)) + " (" + percent_text(ratio(time, whole_ns)) + ')');
  }
  return text;
}

inline std::string breakdown_text(const Summary& summary) {
  std::string text = summary.input_is_measured || summary.spent_ns[Activity::kInput] > 0 ? "" : "input not measured";
  const std::string split = split_text(summary.spent_ns, summary.mean_ns);
  if (!split.empty()) add_item(text, split);
  return text;
}

inline std::string verdict_text(const Summary& summary) {
  if (!summary.input_is_measured) {
    return verdict(summary) +
           (summary.steps_are_ranges
                ? "; name the range in which the loop gets its data with --input-range to measure input"
                : "; mark where the loop gets its data with STEPPROF_INPUT to measure input");
  }
  const double saving = perfect_loader_saving(summary);
  const std::string speed_up =
      saving > 0.01 && saving < 0.999 ? " (" + three_digits(1 / (1 - saving)) + "x as fast)" : "";
  return verdict(summary) + "; a perfect loader would save at most " + percent_text(saving) + " of a step" + speed_up;
}

inline std::string step_time_text(const Summary& summary) {
  std::string text = "median " + duration_text(summary.median_ns) + ", p99 " + duration_text(summary.p99_ns) +
                     ", slowest " + duration_text(summary.slowest_ns) + " (step " +
                     std::to_string(summary.slowest_label) + ')';
  if (summary.first_step_ns) text += "; first step, apart, " + duration_text(*summary.first_step_ns);
  return text;
}

inline std::string drift_text(const Summary& summary) {
  if (!summary.drift) return {};
  return (*summary.drift >= 0 ? "+" : "") + percent_text(*summary.drift) +
         " in step time, from the first quarter to the last";
}

inline std::string between_steps_text(const Summary& summary) {
  constexpr std::size_t kShown = 3;
  const auto share = [&summary](Nanos time) {
    return duration_text(time) + " (" + percent_text(ratio(time, summary.wall_ns)) + ')';
  };
  std::string text;
  Nanos unnamed = summary.asides_between_ns;
  for (std::size_t i = 0; i < std::min(kShown, summary.asides_between.size()); ++i) {
    add_item(text, in_quotes(summary.asides_between[i].name, 40) + ' ' + share(summary.asides_between[i].total_ns));
    unnamed -= summary.asides_between[i].total_ns;
  }
  if (ratio(unnamed, summary.wall_ns) >= 0.001) add_item(text, "asides " + share(unnamed));
  if (ratio(summary.unmarked_between_ns, summary.wall_ns) >= 0.01) {
    add_item(text, "unmarked " + share(summary.unmarked_between_ns));
  }
  return text;
}

inline std::string dropped_text(const Summary& summary) {
  std::string causes;
  const auto add = [&causes](std::uint64_t count, const char* cause) {
    if (count > 0) add_item(causes, std::to_string(count) + cause);
  };
  add(summary.dropped.past_event_cap, " past STEPPROF_MAX_EVENTS");
  add(summary.dropped.past_memory_cap, " past STEPPROF_MAX_MB");
  add(summary.dropped.queue_full, " in a burst larger than STEPPROF_MAX_MB allows");
  if (causes.empty()) return causes;
  return std::to_string(summary.dropped.total()) + " of " + counted(summary.kept + summary.dropped.total(), "event") +
         " (" + causes + ')';
}

// They run beside the steps, so they get no share of one.
inline std::string other_threads_text(const Summary& summary) {
  constexpr int kShown = 3;
  std::string text;
  int shown = 0;
  for (const TimeRow& row : summary.scopes) {
    if (!row.on_other_thread || ++shown > kShown) continue;
    add_item(text, in_quotes(row.name, 40) + ' ' + duration_text(ratio(row.self_ns, summary.measured_steps)));
  }
  return text.empty() ? text : text + " a step";
}

// Lines of a label and its text, in two columns. Empty text makes no line.
class LabelledLines {
 public:
  void add(std::string label, const std::string& line) {
    if (line.empty()) return;
    label.resize(14, ' ');
    text_ += "  " + label + line + '\n';
  }

  void add_top(const char* label, const std::vector<TimeRow>& rows, std::size_t shown, const Summary& summary) {
    for (std::size_t i = 0; i < std::min(shown, rows.size()) && !rows[i].on_other_thread; ++i) {
      const double each = ratio(rows[i].self_ns, summary.measured_steps);
      add(i == 0 ? label : "", right_aligned(duration_text(each), 7) +
                                   right_aligned(percent_text(ratio(each, summary.mean_ns)), 8) + "  " +
                                   printable(valid_text(rows[i].name, 70)));
    }
  }

  const std::string& text() const noexcept { return text_; }

 private:
  static std::string right_aligned(const std::string& text, std::size_t width) {
    return std::string(width - std::min(width, text.size()), ' ') + text;
  }

  std::string text_;
};

inline void add_gpu_lines(const Summary& summary, const GpuSummary& gpu, LabelledLines& lines) {
  std::string busy;
  for (const GpuSummary::Busy& device : gpu.devices) {
    add_item(busy, "GPU " + std::to_string(device.device) + ' ' + duration_text(device.busy_ns) + " (" +
                       percent_text(ratio(device.busy_ns, summary.mean_ns)) + ')');
  }
  lines.add("GPU busy", busy);
  double idle = 0;
  for (const double time : gpu.idle_ns.values) idle += time;
  lines.add("GPU idle", duration_text(idle) + " (" + percent_text(ratio(idle, summary.mean_ns)) + ')' +
                            (idle > 0 ? ", with the host in: " + split_text(gpu.idle_ns, summary.mean_ns) : ""));
  lines.add_top("top kernels", gpu.kernels, 3, summary);
}

// The lines below a heading, which the caller writes. Times in the tables are for one step.
inline std::string summary_text(const Summary& summary) {
  LabelledLines lines;
  lines.add("step time", step_time_text(summary));
  lines.add("drift", drift_text(summary));
  lines.add("breakdown", breakdown_text(summary));
  lines.add("verdict", verdict_text(summary));
  std::string rates;
  for (const Rate& rate : summary.rates) {
    add_item(rates, amount_text(rate.per_second) + ' ' + printable(valid_text(rate.name, 40)) + "/s");
  }
  lines.add("throughput", rates);
  lines.add("between steps", between_steps_text(summary));
  if (summary.gpu) add_gpu_lines(summary, *summary.gpu, lines);
  lines.add_top("top self time", summary.scopes, summary.gpu ? 3 : 5, summary);
  lines.add("other threads", other_threads_text(summary));
  lines.add("dropped", dropped_text(summary));
  lines.add("dropped", summary.dropped_steps > 0 ? counted(summary.dropped_steps, "step") : "");
  return lines.text();
}

}  // namespace stepprof::detail
