// One thread's stack of the scopes that stepprof_push() has opened.
//
// An early return easily skips a pop, and an input or an aside that stayed open would falsify every later step. So a
// scope that outlives the step in which it was pushed becomes a suspect. Once a later step shows that its pop is not
// coming, it is closed as of the end of its own step.
#pragma once

#include <new>
#include <stepprof/detail/os/memory.hpp>
#include <stepprof/detail/recorder/c/pushed_scope.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

// It belongs to the thread's state, and not to the module that pushes, which may be unloaded.
class PushedStack {
 public:
  static constexpr std::size_t kMaxDepth = 256;

  // Returns null until the thread has pushed a scope.
  STEPPROF_DETAIL_HOT static PushedStack* of(const ThreadState* thread) noexcept {
    return thread != nullptr ? static_cast<PushedStack*>(thread->pushed_scopes) : nullptr;
  }

  // The memory is not from the program's allocator, which may be where the scope is. Returns null if there is none.
  static PushedStack* make(ThreadState& thread) noexcept {
    if (thread.pushed_scopes != nullptr) return of(&thread);
    if (void* memory = os::reserve_memory(sizeof(PushedStack))) thread.pushed_scopes = new (memory) PushedStack;
    return of(&thread);
  }

  static void release(const ThreadState& thread) noexcept {
    if (thread.pushed_scopes != nullptr) os::release_memory(thread.pushed_scopes, sizeof(PushedStack));
  }

  STEPPROF_DETAIL_HOT bool is_full() const noexcept { return depth_ >= kMaxDepth; }
  bool is_empty() const noexcept { return depth_ == 0; }
  // Returns whether the innermost scope was pushed since a step last began or ended.
  STEPPROF_DETAIL_HOT bool has_fresh_scope() const noexcept { return depth_ > depth_at_step_edge_; }

  // The stack must not be full.
  STEPPROF_DETAIL_HOT void push_compute(const char* name) noexcept {
    PushedScope::make_compute(scopes_[depth_++], name);
  }

  STEPPROF_DETAIL_HOT void push(const char* name, Kind kind) noexcept {
    // If the loop has come round to the suspect's kind of scope again, the suspect's pop was missed.
    if (STEPPROF_DETAIL_UNLIKELY(is_in_later_step_) && kind == at(suspect_).kind() && kind != Kind::kCompute)
      close_suspect();
    if (STEPPROF_DETAIL_UNLIKELY(is_full())) return drop();
    new (scopes_[depth_++]) PushedScope(name, kind);
  }

  STEPPROF_DETAIL_HOT void pop_fresh() noexcept {
    if (STEPPROF_DETAIL_LIKELY(--depth_ < kMaxDepth)) at(depth_).end();
  }

  // The stack must not be empty.
  void pop() noexcept {
    pop_fresh();
    forget_popped();
  }

  void step_begins(std::int64_t label) noexcept {
    is_in_later_step_ = suspect_ != kNone;
    // An aside may hold steps of its own, such as validation's. Those do not continue the training's numbers.
    if (is_in_later_step_ && at(suspect_).kind() == Kind::kAside) {
      if (suspects_step_.is_end_marked && label > suspects_step_.label && label - 1 == suspects_step_.label)
        close_suspect();
      is_in_later_step_ = false;
    }
    depth_at_step_edge_ = depth_;
    is_in_step_ = true;
  }

  // `is_end_marked` is false if the step ends only because the next one begins.
  void step_ends(std::int64_t label, bool is_end_marked) noexcept {
    if (is_in_later_step_) close_suspect();
    for (std::size_t i = depth_at_step_edge_; is_in_step_ && suspect_ == kNone && i < depth_ && i < kMaxDepth; ++i) {
      // Where only beginnings are marked, a compute scope around an epoch is pushed inside the step before it.
      if (!is_end_marked && at(i).kind() == Kind::kCompute) continue;
      suspect_ = i;
      suspects_step_ = {label, read_ticks(gate()), is_end_marked};
    }
    depth_at_step_edge_ = depth_;
    is_in_step_ = false;
  }

 private:
  static constexpr std::size_t kNone = ~std::size_t{0};

  struct EndedStep {
    std::int64_t label;
    Ticks end;
    bool is_end_marked;
  };

  STEPPROF_DETAIL_HOT const PushedScope& at(std::size_t index) const noexcept {
    return *std::launder(reinterpret_cast<const PushedScope*>(scopes_[index]));
  }

  __attribute__((noinline, cold)) void drop() noexcept {
    ++depth_;
    note_misuse(Misuse::kPushedTooDeep);
    if (ThreadState* thread = is_recording() ? this_thread() : nullptr) thread->queue.count_drop();
  }

  // This also closes the scopes that were pushed after the suspect.
  __attribute__((noinline, cold)) void close_suspect() noexcept {
    const std::string_view name = at(suspect_).name();
    installed_backend()->note_missed_pop({name.data(), name.size()}, suspects_step_.label);
    while (depth_ > suspect_ + 1) pop_fresh();
    at(--depth_).end_late(suspects_step_.end);
    forget_popped();
  }

  void forget_popped() noexcept {
    depth_at_step_edge_ = depth_;
    if (suspect_ < depth_) return;
    suspect_ = kNone;
    is_in_later_step_ = false;
  }

  std::size_t depth_ = 0;  // Past kMaxDepth, scopes are only counted.
  std::size_t depth_at_step_edge_ = 0;
  bool is_in_step_ = true;       // A new stack has missed the beginning of any step that is open.
  std::size_t suspect_ = kNone;  // The index of the outermost scope that has outlived its step.
  EndedStep suspects_step_{};
  bool is_in_later_step_ = false;
  alignas(PushedScope) unsigned char scopes_[kMaxDepth][sizeof(PushedScope)];
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
