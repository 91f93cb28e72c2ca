// The way from a marker to a trace, with no thread, clock or file: the test says what time it is, in ticks that are
// nanoseconds, and on which of two made-up threads things happen.
#pragma once

#include <gmock/gmock.h>

#include <stepprof/detail/recorder/collect/collector.hpp>
#include <stepprof/detail/sources/scopes/host_decode.hpp>
#include <stepprof/detail/sources/steps/step_queue.hpp>
#include <stepprof/detail/sources/steps/step_tracker.hpp>

namespace stepprof::detail {

class Pipeline : public testing::Test {
 protected:
  static constexpr Site kStep{"step", 4, "", 0, Kind::kCompute, true};
  static constexpr Site kOtherStep = kStep;
  static constexpr Site kWork{"work", 4, "train.cpp", 7, Kind::kCompute, false};

  // Scopes, or anything else that a test wants a source to yield.
  struct ScriptedSource final : Source {
    std::vector<Word> words;
    std::vector<Loss> losses;
    Ticks behind_until = ~Ticks{0};
    SharedThread thread = shared<ThreadIdentity>();

    void drain(Sink& sink, TickRange) override {
      if (!words.empty()) sink.keep(Track::kScopes, thread, words.data(), words.data() + words.size());
      for (const Loss& loss : losses) sink.lose(Track::kScopes, loss);
      words.clear();
      losses.clear();
    }

    Ticks complete_until(Ticks now) const noexcept override { return std::min(now, behind_until); }
  };

  void start(const char* steps) {
    String problem;
    plan_ = parse_plan(steps, problem).value();
    queue_.resize(kMebibyte);
    first_.serial = scopes_.thread->serial = 1;
    second_.serial = 2;
    ledger_.emplace(Schedule(plan_, limits_.steps()), queue_.writer(), counts_, gate_, rate_, signals_);
    tracker_.attach(*ledger_, now_);
    collector_.begin(now_, ledger_->schedule().open());
  }

  void open(ProgramThread& thread, StepFrame& frame, std::int64_t label, const Site& site = kStep) {
    tracker_.open(thread, frame, site, label, now_, false);
  }

  void close(ProgramThread& thread, StepFrame& frame) { tracker_.close(thread, frame, StepOutcome::kFinished, now_); }

  // A millisecond long, and filled by one scope.
  void step(ProgramThread& thread, std::int64_t label, const Site& site = kStep) {
    StepFrame frame;
    open(thread, frame, label, site);
    if (frame.recorded) scopes_.words.insert(scopes_.words.end(), {site_word(&kWork), now_, now_ + kMillisecond});
    now_ += kMillisecond;
    close(thread, frame);
  }

  void steps(std::int64_t first, std::int64_t end) {
    for (std::int64_t label = first; label < end; ++label) step(first_, label);
  }

  Trace decode(Snapshot snapshot) const {
    return HostDecoder(snapshot, 1, counts_.names(), 100, [](std::uint32_t) { return String("trainer"); }).decode();
  }

  std::vector<Snapshot> posted() {
    std::vector<Snapshot> all;
    while (mailbox_.backlog() > 0) all.push_back(*mailbox_.take(0));
    return all;
  }

  Trace finish() {
    tracker_.detach();
    collector_.finish(now_);
    return decode(posted().at(0));
  }

  static std::vector<std::int64_t> labels(const Trace& trace) {
    std::vector<std::int64_t> all;
    all.reserve(trace.steps.size());
    for (const Step& each : trace.steps) all.push_back(each.label);
    return all;
  }

  bool has_noted(Misuse misuse) const { return (hub_.misuses >> index_of(misuse) & 1U) != 0; }

  Ticks now_ = kSecond;
  Hub hub_;
  TickRate rate_;
  Plan plan_;
  Limits limits_;
  std::vector<Word> memory_ = std::vector<Word>(4 * kSmallBlockBytes);
  BlockPool pool_{memory_.data(), memory_.size() * sizeof(Word)};
  ProgramThread first_{pool_, pool_};
  ProgramThread second_{pool_, pool_};
  StepQueue queue_;
  ScriptedSource scopes_;
  Counts counts_;
  StepSignals signals_;
  Gatekeeper gate_{hub_, 0, {}};
  std::optional<StepLedger> ledger_;
  StepTracker tracker_{hub_, rate_};
  Mailbox mailbox_;
  Notices notices_{"", [](std::string_view) {}};
  Collector collector_{plan_, limits_, {&queue_, &scopes_}, rate_, signals_, mailbox_, notices_};
};

}  // namespace stepprof::detail
