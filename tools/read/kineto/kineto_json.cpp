#include "read/kineto/kineto_json.hpp"

#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <charconv>
#include <cmath>

#include "read/kineto/json_mender.hpp"
#include "read/kineto/json_stream.hpp"
#include "support/strings.hpp"

namespace stepprof::detail::command {
namespace {

template <class Number>
std::optional<Number> exact_number_in(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

// Reads an integer. A tool that has saved the trace again, such as pandas, may have written 7 as 7.0 or 7e0.
template <class Number>
std::optional<Number> number_in(std::string_view text) {
  if (const auto number = exact_number_in<Number>(text)) return number;
  const auto real = exact_number_in<double>(text);
  if (!real || *real != std::trunc(*real) || std::abs(*real) > 1e18) return std::nullopt;
  return exact_number_in<Number>(decimal(static_cast<std::int64_t>(*real)));
}

// A process or a thread is named by a number or by any text. The ids 7 and 7.0 are the same.
void assign_id(std::string& id, std::string_view value) {
  const bool has_point = std::find(value.begin(), value.end(), '.') != value.end();
  const auto number = has_point ? number_in<std::int64_t>(value) : std::nullopt;
  if (number) {
    id = decimal(*number);
  } else {
    id = value;
  }
}

// In a Windows path whose backslashes were not escaped, "\nn\functional.py" is valid JSON for two control characters.
void restore_backslashes(std::string& name) {
  constexpr std::string_view kControls = "\b\f\n\r\t";
  constexpr std::string_view kLetters = "bfnrt";
  for (std::size_t at = name.find_first_of(kControls); at != std::string::npos;
       at = name.find_first_of(kControls, at)) {
    name.replace(at, 1, {'\\', kLetters[kControls.find(name[at])]});
  }
}

// Converts microseconds to nanoseconds. Old traces count from 1970, which takes more digits than a double has.
std::optional<Nanos> nanos_in(std::string_view micros) {
  constexpr Nanos kMostMicros = kForever / kMicrosecond / 2;
  std::string_view fraction = micros;
  const auto whole = exact_number_in<Nanos>(take_until(fraction, '.'));
  if (whole && *whole >= 0 && *whole < kMostMicros && std::all_of(fraction.begin(), fraction.end(), is_digit)) {
    Nanos nanos = *whole;
    for (std::size_t i = 0; i < 3; ++i) nanos = 10 * nanos + (i < fraction.size() ? fraction[i] - '0' : 0);
    return nanos;
  }
  const auto real = exact_number_in<double>(micros);
  if (!real || !(std::abs(*real) < static_cast<double>(kMostMicros))) return std::nullopt;
  return std::llround(*real * kMicrosecond);
}

// Tracks where in the trace the parser is, and keeps the values that are needed. Numbers arrive as text.
// NOLINTBEGIN(readability-identifier-naming): RapidJSON chooses these names.
class KinetoHandler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, KinetoHandler> {
 public:
  KinetoHandler(JsonStream& stream, KinetoFacts& facts, const std::function<bool(const KinetoEvent&)>& visit)
      : stream_(stream), facts_(facts), visit_(visit) {}

  bool is_too_deep() const { return places_.size() > kMostDepth; }

  // Returns the brackets that are open at the stream's mark, which is at the end of the latest event, if there is one.
  std::string_view open_at_mark() const { return !has_ended_event_ ? "" : is_bare_list_ ? "[" : "{["; }

  // Prepares for a new parse that begins at the mark. Returns the JSON that opens those brackets again.
  std::string restart(bool has_bare_backslashes) {
    places_.assign(1, Place::kOutside);
    has_bare_backslashes_ = has_bare_backslashes_ || has_bare_backslashes;
    return std::string(open_at_mark() == "{[" ? R"({"traceEvents":[)" : open_at_mark());
  }

  // Returns the number of a step that has no usable marker although it must have run, if there is one.
  std::optional<std::int64_t> missing_step() const {
    if (steps_.empty()) return std::nullopt;
    std::int64_t expected = steps_.begin()->first;
    for (const auto& [step, is_timed] : steps_) {
      if (step != expected || !is_timed) return expected;
      ++expected;
    }
    return std::nullopt;
  }

  bool Key(const char* text, rapidjson::SizeType size, bool) {
    if (places_.back() != Place::kElsewhere) key_.assign(text, size);
    return true;
  }

  bool StartObject() {
    places_.push_back(object_place());
    if (places_.back() == Place::kEvent) clear_event();
    return !is_too_deep();
  }

  bool StartArray() {
    places_.push_back(array_place());
    facts_.has_event_list = facts_.has_event_list || places_.back() == Place::kEvents;
    is_bare_list_ = places_[1] == Place::kEvents;
    axis_ = 0;
    return !is_too_deep();
  }

  bool EndObject(rapidjson::SizeType) {
    const Place ended = places_.back();
    places_.pop_back();
    if (ended == Place::kDevice) facts_.devices[device_id_] = std::exchange(device_, {});
    return ended != Place::kEvent || end_event();
  }

  bool EndArray(rapidjson::SizeType) {
    places_.pop_back();
    return true;
  }

  bool String(const char* text, rapidjson::SizeType size, bool) {
    take_value({text, size});
    return true;
  }

 private:
  enum class Place : std::uint8_t {
    kOutside,
    kTop,
    kEvents,
    kEvent,
    kArguments,
    kSides,
    kDevices,
    kDevice,
    kJob,
    kElsewhere
  };
  // RapidJSON recurses, so deeper nesting could overflow the stack.
  static constexpr std::size_t kMostDepth = 200;

  Place object_place() const {
    switch (places_.back()) {
      case Place::kOutside:
        return Place::kTop;
      case Place::kTop:
        return key() == "distributedInfo" ? Place::kJob : Place::kElsewhere;
      case Place::kEvents:
        return Place::kEvent;
      case Place::kEvent:
        return key() == "args" ? Place::kArguments : Place::kElsewhere;
      case Place::kDevices:
        return Place::kDevice;
      default:
        return Place::kElsewhere;
    }
  }

  Place array_place() const {
    const Place parent = places_.back();
    if (parent == Place::kOutside || (parent == Place::kTop && key() == "traceEvents")) return Place::kEvents;
    if (parent == Place::kTop && key() == "deviceProperties") return Place::kDevices;
    return parent == Place::kArguments && (key() == "grid" || key() == "block") ? Place::kSides : Place::kElsewhere;
  }

  std::string_view key() const { return key_; }

  bool end_event() {
    stream_.mark_end_of_object();
    has_ended_event_ = true;
    if (has_bare_backslashes_) restore_backslashes(event_.name);
    if (starts_with(event_.name, kStepMarkerPrefix) && event_.category != "gpu_user_annotation") {
      if (const auto step = parse_whole_number(std::string_view(event_.name).substr(kStepMarkerPrefix.size())))
        steps_[*step] |= event_.numbers.begin_ns && event_.numbers.duration_ns;
    }
    if (event_.category.empty() && event_.process == "CPU functions") facts_.is_from_autograd_profiler = true;
    return visit_(event_);
  }

  // The strings are cleared, not replaced, so that they keep their memory from one event to the next.
  void clear_event() {
    for (std::string* text :
         {&event_.phase, &event_.category, &event_.name, &event_.process, &event_.thread, &event_.given_name}) {
      text->clear();
    }
    event_.numbers = {};
  }

  void take_value(std::string_view value) {
    switch (places_.back()) {
      case Place::kEvent:
        return take_event_value(value);
      case Place::kArguments:
        return take_argument(value);
      case Place::kSides:
        if (axis_ < 3) (key() == "grid" ? shape().grid : shape().block)[axis_++] = count_in(value);
        return;
      case Place::kDevice:
        return take_device_value(value);
      case Place::kJob:
        if (key() == "rank") facts_.header.rank = number_in<int>(value);
        if (key() == "world_size") facts_.header.world_size = number_in<int>(value).value_or(1);
        return;
      case Place::kTop:
        facts_.has_schema = facts_.has_schema || key() == "schemaVersion";
        return;
      default:
        return;
    }
  }

  void take_event_value(std::string_view value) {
    if (key() == "ph") event_.phase = value;
    if (key() == "cat") event_.category = value;
    if (key() == "name") event_.name = value;
    if (key() == "pid") assign_id(event_.process, value);
    if (key() == "tid") assign_id(event_.thread, value);
    if (key() == "ts") event_.numbers.begin_ns = nanos_in(value);
    if (key() == "dur") event_.numbers.duration_ns = nanos_in(value);
  }

  void take_argument(std::string_view value) {
    if (key() == "correlation") event_.numbers.correlation = number_in<std::int64_t>(value);
    if (key() == "device") event_.numbers.device = count_in(value);
    if (key() == "stream") event_.numbers.stream = count_in(value);
    if (key() == "bytes") event_.numbers.bytes = number_in<std::uint64_t>(value).value_or(0);
    if (key() == "registers per thread") shape().registers = count_in(value);
    if (key() == "shared memory") shape().static_shared_bytes = count_in(value);
    if (key() == "name") event_.given_name = value;
  }

  void take_device_value(std::string_view value) {
    constexpr std::pair<std::string_view, std::int64_t DeviceProperties::*> kFigures[] = {
        {"totalGlobalMem", &DeviceProperties::memory_bytes},
        {"computeMajor", &DeviceProperties::capability_major},
        {"computeMinor", &DeviceProperties::capability_minor},
        {"numSms", &DeviceProperties::multiprocessors},
        {"maxThreadsPerMultiprocessor", &DeviceProperties::max_threads},
        {"regsPerMultiprocessor", &DeviceProperties::registers},
        {"sharedMemPerMultiprocessor", &DeviceProperties::shared_bytes},
    };
    if (key() == "id") device_id_ = count_in(value);
    if (key() == "name") facts_.header.gpu_name = device_.name = valid_text(value, 256);
    for (const auto& [name, figure] : kFigures) {
      if (key() == name) device_.*figure = number_in<std::int64_t>(value).value_or(0);
    }
  }

  static std::uint32_t count_in(std::string_view value) { return number_in<std::uint32_t>(value).value_or(0); }
  KernelShape& shape() { return event_.numbers.shape; }

  JsonStream& stream_;
  KinetoFacts& facts_;
  const std::function<bool(const KinetoEvent&)>& visit_;
  std::vector<Place> places_{Place::kOutside};
  std::string key_;
  KinetoEvent event_;
  std::size_t axis_ = 0;
  DeviceProperties device_;
  std::uint32_t device_id_ = 0;
  std::map<std::int64_t, bool> steps_;  // For each ProfilerStep, whether it has a time.
  bool is_bare_list_ = false;           // True if the whole trace is the list of events.
  bool has_ended_event_ = false;
  bool has_bare_backslashes_ = false;
};
// NOLINTEND(readability-identifier-naming)

// Returns if the parser's error only means that the file ends too soon, and otherwise throws.
void refuse_unless_cut_short(const fs::path& path, JsonStream& stream, const rapidjson::ParseResult& error,
                             bool is_in_events) {
  if (!stream.is_at_end() && stream.Peek() != '\0') {
    // The file may end in the middle of an event that has an unescaped name.
    const std::string_view rest = trimmed(stream.ahead());
    if (is_in_events && stream.has_read_all() && !contains(rest, "\"ph\"") && !ends_with_any(rest, {"}", "]"})) return;
    throw BadFile(path,
                  "Its JSON is damaged at byte " + decimal(error.Offset()) + ", before " +
                      in_quotes(stream.ahead(), 24) + ": " + rapidjson::GetParseError_En(error.Code()),
                  kCopyAgain);
  }
  // After a crash, a file system may fill the end of a file with zeros. Zeros before the end have replaced events.
  const std::size_t first_zero = stream.Tell();
  while (!stream.is_at_end() && stream.Peek() == '\0') stream.Take();
  if (stream.is_at_end()) return;
  throw BadFile(path,
                "It has " + counted(stream.Tell() - first_zero, "zero byte") + " from byte " + decimal(first_zero) +
                    " on, where its text was lost in a crash or a bad copy.",
                kCopyAgain);
}

}  // namespace

KinetoFacts parse_kineto(const ProfileFile& file, const std::function<bool(const KinetoEvent&)>& visit,
                         std::size_t most_bytes) {
  constexpr unsigned kFlags =
      rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseTrailingCommasFlag | rapidjson::kParseNanAndInfFlag;
  Input input(file);
  JsonStream stream(input, most_bytes);
  if (starts_with_any(stream.ahead(), {"\xFF\xFE", "\xFE\xFF"})) {
    throw BadFile(file.path, "It was re-encoded as UTF-16, as PowerShell's > does.",
                  "Copy it again in binary mode, or save it as UTF-8.");
  }
  KinetoFacts facts;
  KinetoHandler handler(stream, facts, visit);
  rapidjson::Reader reader;
  // After an error the event is mended in the stream's buffer, and a new parse goes on from there.
  for (rapidjson::ParseResult error; (error = reader.Parse<kFlags>(stream, handler)).IsError();) {
    if (handler.is_too_deep()) throw BadFile(file.path, "Its JSON is damaged: it nests too deeply.", kCopyAgain);
    if (error.Code() == rapidjson::kParseErrorTermination) return facts;
    const auto mended = mend_next_event(stream.text_from_mark(), handler.open_at_mark());
    if (!mended) {
      refuse_unless_cut_short(file.path, stream, error, !handler.open_at_mark().empty());
      facts.was_cut_short = true;
      break;
    }
    stream.replace(mended->replaced_size, handler.restart(mended->had_bare_backslash) + mended->text);
    ++facts.mended_events;
  }
  // Damage that removed a stretch of the file can look like one bad event. A gap in the steps gives it away.
  if (const auto step = facts.mended_events > 0 ? handler.missing_step() : std::nullopt) {
    throw BadFile(file.path, "Its JSON is damaged, and step " + decimal(*step) + " is lost.", kCopyAgain);
  }
  return facts;
}

}  // namespace stepprof::detail::command
