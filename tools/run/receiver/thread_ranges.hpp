// Turns one thread's NVTX calls into steps and scopes. Used by that thread only.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <new>

#include "run/receiver/process.hpp"

namespace stepprof::detail::run {

inline constexpr Site kStepSite{"step", 4, "", 0, Kind::kCompute, true};

class ThreadRanges {
 public:
  explicit ThreadRanges(Process& process) noexcept
      : process_(process), chooser_(os::this_thread_id() == os::process_id()) {}
  ThreadRanges(const ThreadRanges&) = delete;
  ThreadRanges& operator=(const ThreadRanges&) = delete;

  // Ranges that are still open end with the thread.
  ~ThreadRanges() {
    while (depth_ > 0) close(*stack_[--depth_], StepOutcome::kCutShort);
    while (phase_count_ > 0) end_phase(phases_[--phase_count_], ticks_now());
    close_step(loose_step_, StepOutcome::kCutShort);
    process_.steps.release(chooser_);
  }

  // push() and pop() return the range's level in its domain, from 0, as NVTX specifies. A failure is negative.
  int push(const Description& range) noexcept {
    const Call call(*this);
    Pushed* pushed = next_place();
    if (pushed == nullptr) {
      drop(Fault::kPushedTooDeep);
      ++dropped_depth_;
      return -1;
    }
    const std::size_t outer = innermost_in(range.domain);
    pushed->domain = range.domain;
    pushed->level = outer == kNone ? 0 : stack_[outer]->level + 1;
    const Role role = role_of(range);
    pushed->candidate = role.candidate;
    pushed->is_step = role.is_named_step;
    ++depth_;
    if (role.is_named_step) {
      open_step(pushed->step, range);
    } else {
      const bool is_recorded = is_recording();
      if (is_recorded) pushed->fields.set(range, role.kind, role.is_chosen_step);
      pushed->span.begin(role.kind, is_recorded, range.name.whole);
    }
    return pushed->level;
  }

  int pop(Domain domain) noexcept {
    const Call call(*this);
    if (dropped_depth_ > 0) {
      --dropped_depth_;
      return -1;
    }
    const std::size_t index = innermost_in(domain);
    if (index == kNone) {
      process_.messages.tell_once(Fault::kUnbalancedPop);
      return -1;
    }
    close(*stack_[index], StepOutcome::kFinished);
    // Other domains' ranges above this one stay open, and its slot becomes the first spare one.
    std::rotate(stack_.data() + index, stack_.data() + index + 1, stack_.data() + depth_);
    return stack_[--depth_]->level;
  }

  RangeId start(const Description& range) noexcept {
    const Call call(*this);
    const Role role = role_of(range);
    // Started ranges may overlap, but steps cannot, so this ends the previous step.
    if (role.is_named_step) open_step(loose_step_, range);
    const RangeId id = process_.started.start([&](StartedRanges::Slot& slot) {
      slot.is_step = role.is_named_step;
      slot.is_recorded = !slot.is_step && is_recording();
      if (slot.is_recorded) slot.fields.set(range, role.kind, role.is_chosen_step);
      slot.began_at = slot.is_step || role.kind == Kind::kCompute ? ticks_now() : begin_phase(slot, role.kind, range);
    });
    if (id == 0) drop(Fault::kTooManyStarted);
    if (role.is_named_step) loose_step_id_ = id;
    if (role.candidate != nullptr && !process_.started.is_open(outer_started_.id))
      outer_started_ = {id, role.candidate};
    return id;
  }

  void end(RangeId id) noexcept {
    const Call call(*this);
    const bool was_step = process_.started.end(id, end_own_phase(id));
    if (!was_step) return;
    if (id == loose_step_id_) close_step(loose_step_, StepOutcome::kFinished);
    if (loose_step_id_ == 0) process_.messages.tell_once(Fault::kStepEndedElsewhere);
  }

  static void mark(const Description& range) noexcept {
    RangeFields fields;
    fields.set(range, Kind::kCompute, false);
    const Ticks now = ticks_now();
    if (ThreadState* thread = this_thread()) fields.push(*thread, now, now);
  }

 private:
  static constexpr std::size_t kMaxDepth = 256;
  static constexpr std::size_t kMaxStartedPhases = 16;
  static constexpr std::size_t kNone = kMaxDepth;

  // A pushed range is either a step or a scope.
  struct Pushed {
    Domain domain = nullptr;
    int level = 0;
    const Candidate* candidate = nullptr;
    bool is_step = false;
    StepFrame step;
    RangeFields fields;
    RangeSpan span;
  };

  struct StartedPhase {
    StartedRanges::Slot* slot = nullptr;
    RangeSpan span;
  };

  struct StartedCandidate {
    RangeId id = 0;
    const Candidate* candidate = nullptr;
  };

  struct Role {
    bool is_named_step = false;   // The step lasts as long as the range.
    bool is_chosen_step = false;  // The range is a scope, and a step has begun with it.
    Kind kind = Kind::kCompute;
    const Candidate* candidate = nullptr;
  };

  // A Call lasts for one NVTX call. It first ends the phases whose started ranges have ended. Afterwards it notes that
  // the rest were still open, because the call may have moved the thread's phase clock up to now.
  class Call {
   public:
    explicit Call(ThreadRanges& ranges) noexcept : ranges_(ranges) { ranges_.end_finished_phases(); }
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call() {
      if (ranges_.phase_count_ > 0) ranges_.phases_open_at_ = ticks_now();
    }

   private:
    ThreadRanges& ranges_;
  };

  Role role_of(const Description& range) noexcept {
    StepSource& steps = process_.steps;
    const bool is_by_flag = !process_.named.step().empty();
    process_.messages.note_range();
    steps.look_for_program();
    if (is_by_flag ? !steps.is_named() : steps.has_none())
      process_.census.count(range.name.stem, range.is_from_library());

    Role role;
    role.kind = process_.named.classify(range, named_steps_ > 0 || has_chosen_);
    // Validation has a loop too, and may come before any training.
    const bool may_be_step = role.kind != Kind::kAside && !is_in_aside();
    role.is_named_step = may_be_step && process_.named.is_step(range) && steps.admit_named(is_by_flag);
    if (chooser_.chosen() != nullptr && !steps.is_held_by(chooser_)) give_up_choice();
    // A forked child is most often a data loader's worker, whose loop is not the training.
    const bool may_choose = !is_by_flag && steps.is_choosing() && !process_.messages.is_forked();
    if (may_choose && may_be_step && !range.is_from_library()) offer_as_step(range, role);
    return role;
  }

  bool is_in_aside() const noexcept {
    return std::any_of(stack_.data(), stack_.data() + depth_,
                       [](const auto& pushed) { return pushed->span.is_open_aside(); }) ||
           std::any_of(phases_, phases_ + phase_count_,
                       [](const auto& started) { return started.span.is_open_aside(); });
  }

  void offer_as_step(const Description& range, Role& role) noexcept {
    if (chooser_.chosen() != nullptr && is_in_own_step_of_program()) {
      process_.steps.yield_to_program();
      return give_up_choice();
    }
    const Candidate* parent = process_.started.is_open(outer_started_.id) ? outer_started_.candidate : nullptr;
    const std::size_t key = StepChooser::key_of(range.name.stem);
    for (std::size_t i = 0; i < depth_; ++i) {
      if (stack_[i]->candidate == nullptr) continue;
      parent = stack_[i]->candidate;
      // A range inside itself is recursion, and does not count as a repeat.
      if (parent->key == key) return;
    }
    if (parent != nullptr && parent->key == key) parent = nullptr;
    role.candidate = &chooser_.note_start(range.name.stem, role.kind == Kind::kInput, parent);
    const Candidate* before = chooser_.chosen();
    role.is_chosen_step = process_.steps.offer(chooser_, *role.candidate, range.name.stem);
    if (!role.is_chosen_step) return;
    has_chosen_ = true;
    if (before != role.candidate) close_step(loose_step_, StepOutcome::kAbandoned);
    open_step(loose_step_, range.number().value_or(role.candidate->starts - 1));
  }

  static bool is_in_own_step_of_program() noexcept {
    bool is_found = false;
    if (thread_link.state == nullptr) return false;
    thread_link.state->open_spans.read([&is_found](const OpenSpan& span) {
      is_found = is_found || (span.site != nullptr && span.site->is_step && span.site != &kStepSite);
    });
    return is_found;
  }

  void give_up_choice() noexcept {
    chooser_.choose(nullptr);
    close_step(loose_step_, StepOutcome::kAbandoned);
  }

  static void open_step(StepFrame& frame, std::int64_t label) noexcept {
    if (const Backend* backend = backend_for(true)) backend->open_step(thread_link, &frame, kStepSite, label);
  }

  void open_step(StepFrame& frame, const Description& range) noexcept {
    open_step(frame, range.number().value_or(named_steps_));
    ++named_steps_;
  }

  static void close(Pushed& pushed, StepOutcome outcome) noexcept {
    if (pushed.is_step) return close_step(pushed.step, outcome);
    pushed.span.end([&pushed](ThreadState& thread, Ticks begin, Ticks end) { pushed.fields.push(thread, begin, end); });
  }

  // Slots are allocated as the stack first grows, and are then reused.
  Pushed* next_place() noexcept {
    if (depth_ == kMaxDepth || dropped_depth_ > 0) return nullptr;
    if (stack_[depth_] == nullptr) stack_[depth_].reset(new (std::nothrow) Pushed);
    return stack_[depth_].get();
  }

  std::size_t innermost_in(Domain domain) const noexcept {
    for (std::size_t i = depth_; i-- > 0;) {
      if (stack_[i]->domain == domain) return i;
    }
    return kNone;
  }

  void drop(Fault fault) noexcept {
    process_.messages.tell_once(fault);
    if (ThreadState* thread = is_recording() ? this_thread() : nullptr) thread->queue.count_drop();
  }

  // Returns when the range begins.
  Ticks begin_phase(StartedRanges::Slot& slot, Kind kind, const Description& range) noexcept {
    if (phase_count_ == kMaxStartedPhases) {
      process_.messages.tell_once(Fault::kTooManyPhases);
      return ticks_now();
    }
    slot.holders.fetch_add(1, std::memory_order_relaxed);
    StartedPhase& started = phases_[phase_count_++];
    started.slot = &slot;
    started.span.begin(kind, slot.is_recorded, range.name.whole);
    return started.span.began_at();
  }

  // Ends the range's phase if this thread began one for it. Returns when the range ends.
  Ticks end_own_phase(RangeId id) noexcept {
    Ticks now = ticks_now();
    StartedPhase* own = std::find_if(phases_, phases_ + phase_count_, [id](const StartedPhase& started) {
      return id != 0 && started.slot->open_id.load(std::memory_order_relaxed) == id;
    });
    if (own == phases_ + phase_count_) return now;
    own->span.end([&now](ThreadState&, Ticks, Ticks end) { now = end; });
    own->slot->release();
    *own = phases_[--phase_count_];
    return now;
  }

  static void end_phase(StartedPhase& started, Ticks at) noexcept {
    started.span.end_late(at);
    started.slot->release();
  }

  // Only this thread can end its phases, so it catches up on what other threads have ended, in their order.
  void end_finished_phases() noexcept {
    while (phase_count_ > 0) {
      const auto ended_at = [](const StartedPhase& started) { return started.slot->ended_at.load(); };
      // One is subtracted, so that the 0 of an open range wraps and sorts last.
      StartedPhase* first = std::min_element(phases_, phases_ + phase_count_, [&](const auto& a, const auto& b) {
        return ended_at(a) - 1 < ended_at(b) - 1;
      });
      if (ended_at(*first) == 0) return;
      // The clock must not run back past a step's edge, and the edges of the program's own steps are not seen here.
      end_phase(*first, hub().steps_are_ranges.load() ? std::max(ended_at(*first), phases_open_at_) : ticks_now());
      *first = phases_[--phase_count_];
    }
  }

  Process& process_;
  StepChooser chooser_;
  std::int64_t named_steps_ = 0;
  bool has_chosen_ = false;

  // The pushed ranges of all domains, with the outermost first. From depth_ on the slots are spare.
  std::array<std::unique_ptr<Pushed>, kMaxDepth> stack_;
  std::size_t depth_ = 0;
  std::size_t dropped_depth_ = 0;

  // A step that no pop ends, because it belongs to a started range or to the chosen range.
  StepFrame loose_step_;
  RangeId loose_step_id_ = 0;

  StartedCandidate outer_started_;
  StartedPhase phases_[kMaxStartedPhases];
  std::size_t phase_count_ = 0;
  Ticks phases_open_at_ = 0;  // The end of the last NVTX call that left one of the phases open.
};

}  // namespace stepprof::detail::run
