#include "read/kineto/kineto_json.hpp"

#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <charconv>
#include <cmath>

#include "read/find/input.hpp"
#include "support/strings.hpp"

namespace stepprof::detail::command {
namespace {

// NOLINTBEGIN(readability-identifier-naming): RapidJSON chooses these names.
class JsonStream {
 public:
  using Ch = char;

  JsonStream(Input& input, std::size_t most_bytes) : input_(input), most_bytes_(most_bytes) {
    refill();
    if (starts_with(head(), "\xEF\xBB\xBF")) at_ += 3;
  }

  std::string_view head() const { return {at_, static_cast<std::size_t>(end_ - at_)}; }
  bool is_at_end() const { return at_ == end_; }

  char Peek() const { return *at_; }
  char Take() {
    const char taken = *at_;
    if (at_ != end_ && ++at_ == end_) refill();
    return taken;
  }
  std::size_t Tell() const { return before_ + static_cast<std::size_t>(at_ - buffer_.data()); }

  // Only a parse in place calls these.
  static char* PutBegin() { return nullptr; }
  static void Put(char) {}
  static std::size_t PutEnd(char*) { return 0; }

 private:
  void refill() {
    before_ += static_cast<std::size_t>(end_ - buffer_.data());
    at_ = buffer_.data();
    end_ = at_ + (before_ < most_bytes_ ? input_.read(at_, buffer_.size() - 1) : 0);
    // Kineto leaves tabs and line ends in names unescaped, which JSON forbids. A space is valid wherever they are.
    std::transform(at_, end_, at_, [](char c) { return static_cast<unsigned char>(c) < ' ' ? ' ' : c; });
    *end_ = '\0';
  }

  Input& input_;
  std::size_t most_bytes_;
  std::vector<char> buffer_ = std::vector<char>(kMebibyte / 16);
  char* at_ = buffer_.data();
  char* end_ = buffer_.data();
  std::size_t before_ = 0;
};

template <class Number>
std::optional<Number> number_in(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

// Old traces count microseconds since 1970. As nanoseconds these need more digits than a double has.
std::optional<Nanos> nanos_in(std::string_view micros) {
  constexpr Nanos kMostMicros = kForever / kMicrosecond / 2;
  std::string_view fraction = micros;
  const auto whole = number_in<Nanos>(take_until(fraction, '.'));
  if (whole && *whole >= 0 && *whole < kMostMicros && std::all_of(fraction.begin(), fraction.end(), is_digit)) {
    Nanos nanos = *whole;
    for (std::size_t i = 0; i < 3; ++i) nanos = 10 * nanos + (i < fraction.size() ? fraction[i] - '0' : 0);
    return nanos;
  }
  const auto real = number_in<double>(micros);
  if (!real || !(std::abs(*real) < static_cast<double>(kMostMicros))) return std::nullopt;
  return std::llround(*real * kMicrosecond);
}

// Follows the nesting, and keeps the values at the few places that matter. Numbers arrive as text.
class KinetoHandler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, KinetoHandler> {
 public:
  KinetoHandler(KinetoFacts& facts, const std::function<bool(const KinetoEvent&)>& visit)
      : facts_(facts), visit_(visit) {}

  bool is_too_deep() const { return places_.size() > kMostDepth; }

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
    axis_ = 0;
    return !is_too_deep();
  }

  bool EndObject(rapidjson::SizeType) {
    const Place ended = places_.back();
    places_.pop_back();
    if (ended == Place::kDevice) facts_.devices[device_id_] = std::exchange(device_, {});
    return ended != Place::kEvent || visit_(event_);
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
  // The parser recurses.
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

  // The texts keep their memory from one event to the next.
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
    if (key() == "pid") event_.process = value;
    if (key() == "tid") event_.thread = value;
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

  KinetoFacts& facts_;
  const std::function<bool(const KinetoEvent&)>& visit_;
  std::vector<Place> places_{Place::kOutside};
  std::string key_;
  KinetoEvent event_;
  std::size_t axis_ = 0;
  DeviceProperties device_;
  std::uint32_t device_id_ = 0;
};
// NOLINTEND(readability-identifier-naming)

}  // namespace

KinetoFacts parse_kineto(const ProfileFile& file, const std::function<bool(const KinetoEvent&)>& visit,
                         std::size_t most_bytes) {
  Input input(file);
  JsonStream stream(input, most_bytes);
  if (starts_with_any(stream.head(), {"\xFF\xFE", "\xFE\xFF"})) {
    throw BadFile(file.path, "It was re-encoded as UTF-16, as PowerShell's > does.",
                  "Copy it again in binary mode, or save it as UTF-8.");
  }
  KinetoFacts facts;
  KinetoHandler handler(facts, visit);
  constexpr unsigned kFlags =
      rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseTrailingCommasFlag | rapidjson::kParseNanAndInfFlag;
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(stream, handler);
  const bool was_stopped = result.Code() == rapidjson::kParseErrorTermination && !handler.is_too_deep();
  if (!result.IsError() || was_stopped) return facts;
  facts.was_cut_short = stream.is_at_end();
  if (facts.was_cut_short) return facts;
  const std::string why = handler.is_too_deep() ? "It nests too deeply." : rapidjson::GetParseError_En(result.Code());
  throw BadFile(file.path,
                "Its JSON is damaged at byte " + std::to_string(result.Offset()) + ", before " +
                    in_quotes(stream.head(), 24) + ": " + why,
                kCopyAgain);
}

}  // namespace stepprof::detail::command
