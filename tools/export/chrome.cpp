#include <map>

#include "export/formats.hpp"

namespace stepprof::detail::command {
namespace {

std::string member(const char* key, const std::string& json) { return ",\"" + (key + ("\":" + json)); }
std::string micros(const char* key, Nanos time) { return member(key, fixed(ratio(time, kMicrosecond), 3)); }
std::string named(std::string_view name) { return member("name", json_string(name)); }
std::string argument(const char* key, const std::string& json) {
  return member("args", "{\"" + (key + ("\":" + json)) + '}');
}

Nanos earliest_time(const Trace& trace) {
  Nanos earliest = trace.steps.front().begin_ns;
  const auto include = [&earliest](const auto& spans) {
    if (!spans.empty()) earliest = std::min(earliest, spans.front().begin_ns);
  };
  for (const Thread& thread : trace.threads) include(thread.events);
  for (const Device& device : trace.gpu.devices) include(device.work);
  for (const Curve& curve : trace.curves) {
    for (const Curve::Point& point : curve.points) earliest = std::min(earliest, point.at_ns);
  }
  include(trace.gpu.calls);
  include(trace.gpu.steps);
  return earliest;
}

}  // namespace

// Perfetto drops a span that overlaps another on its thread without nesting in it, so such a span gets a further row.
class ChromeTrace::Track {
 public:
  Track(ChromeTrace& trace, int process, std::string name) : trace_(trace), process_(process), name_(std::move(name)) {}

  // Spans must be added in order of their beginnings, parents first. Returns the JSON members that say where the span
  // begins.
  std::string add(Nanos begin_ns, Nanos end_ns, std::string_view name, const std::string& members = {}) {
    Row& row = row_for(begin_ns, end_ns);
    row.open_until.push_back(end_ns);
    std::string place = row.thread + trace_.timestamp(begin_ns);
    trace_.add_event('X', process_, place + micros("dur", end_ns - begin_ns) + named(name) + members);
    return place;
  }

 private:
  struct Row {
    std::string thread;
    std::vector<Nanos> open_until;
  };

  Row& row_for(Nanos begin_ns, Nanos end_ns) {
    constexpr std::size_t kMaxRows = 256;
    for (Row& row : rows_) {
      while (!row.open_until.empty() && row.open_until.back() <= begin_ns) row.open_until.pop_back();
      if (row.open_until.empty() || row.open_until.back() >= end_ns) return row;
    }
    if (rows_.size() < kMaxRows) {
      rows_.push_back({member("tid", std::to_string(++trace_.last_id_)), {}});
      trace_.add_event('M', process_,
                       rows_.back().thread + named("thread_name") + argument("name", json_string(name_)));
    }
    return rows_.back();
  }

  ChromeTrace& trace_;
  int process_;
  std::string name_;
  std::vector<Row> rows_;
};

void ChromeTrace::add_event(char phase, int process, const std::string& members) {
  json_.append(json_.back() == '[' ? "\n" : ",\n").append(R"({"ph":")").append(1, phase).append("\"");
  json_.append(member("pid", std::to_string(process))).append(members).append("}");
}

std::string ChromeTrace::timestamp(Nanos time) const { return micros("ts", time - origin_ns_); }

int ChromeTrace::add_process(const std::string& name) {
  add_event('M', ++last_id_, named("process_name") + argument("name", json_string(name)));
  return last_id_;
}

void ChromeTrace::add_steps(const Trace& trace, const Timeline& timeline, int process) {
  Track steps(*this, process, "Steps");
  Track breakdown(*this, process, "Step breakdown");
  for (const StepFigures& step : timeline.steps) {
    steps.add(step.begin_ns, step.end_ns, "step " + std::to_string(trace.steps[step.step].label));
  }
  for (const Tile& tile : timeline.tiles) {
    const std::string activity = kActivityNames[index_of(tile.activity)].text;
    breakdown.add(tile.begin_ns, tile.end_ns, tile.gpu_is_idle ? "idle during " + activity : activity);
  }
}

void ChromeTrace::add_curves(const Trace& trace, int process) {
  const auto add_point = [&](const std::string& name, Nanos at_ns, double value) {
    if (is_finite(value))
      add_event('C', process, timestamp(at_ns) + named(name) + argument("value", json_number(value)));
  };
  for (const Count& count : trace.counts) {
    for (std::size_t i = 0; i < trace.steps.size(); ++i)
      add_point(count.name, trace.steps[i].begin_ns, count.per_step[i]);
  }
  for (const Curve& curve : trace.curves) {
    for (const Curve::Point& point : curve.points) add_point(curve.name, point.at_ns, point.value);
  }
}

void ChromeTrace::add_gpus(const Capture& capture, int host) {
  const Trace& trace = capture.trace;
  std::map<std::uint32_t, Track> callers;
  std::vector<std::string> call_places;
  call_places.reserve(trace.gpu.calls.size());
  for (const ApiCall& call : trace.gpu.calls) {
    Track& track =
        callers.try_emplace(call.thread, *this, host, trace.threads[call.thread].name + " CUDA").first->second;
    call_places.push_back(track.add(call.begin_ns, call.end_ns, trace.gpu.names[call.name]));
  }
  for (const Device& device : trace.gpu.devices) {
    const int process = add_process(trace.host + " GPU " + std::to_string(device.id));
    add_steps(trace, capture.analysis.gpu, process);
    std::map<std::uint32_t, Track> streams;
    for (const GpuWork& work : device.work) {
      Track& stream =
          streams.try_emplace(work.stream, *this, process, "Stream " + std::to_string(work.stream)).first->second;
      const std::string place = stream.add(work.begin_ns, work.end_ns, trace.gpu.names[work.name],
                                           work.bytes > 0 ? argument("bytes", std::to_string(work.bytes)) : "");
      // An arrow cannot point back in time.
      if (work.call == kNoIndex || trace.gpu.calls[work.call].begin_ns > work.begin_ns) continue;
      const std::string arrow = named("launch") + member("cat", "\"gpu\"") + member("id", std::to_string(++last_id_));
      add_event('s', host, call_places[work.call] + arrow);
      add_event('f', process, place + arrow + member("bp", "\"e\""));
    }
  }
}

void ChromeTrace::add_host(const Capture& capture) {
  const Trace& trace = capture.trace;
  // Perfetto drops what lies before time 0.
  origin_ns_ = std::min<Nanos>(0, earliest_time(trace));
  const int process = add_process(trace.host);
  add_steps(trace, capture.analysis.host, process);
  for (const Thread& thread : trace.threads) {
    Track track(*this, process, thread.name);
    for (const Event& event : thread.events) track.add(event.begin_ns, event.end_ns, trace.sites[event.site].name);
  }
  add_curves(trace, process);
  add_gpus(capture, process);
}

std::string ChromeTrace::finish() && { return std::move(json_.append("\n]}\n")); }

}  // namespace stepprof::detail::command
