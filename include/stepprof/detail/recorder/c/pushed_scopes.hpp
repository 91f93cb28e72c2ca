// Each thread's stack of the scopes that were opened by a push.
//
// An early return easily skips a pop, and an input or aside that stayed open would falsify every later step. So a scope
// that outlives the step in which it was pushed is watched, and is closed as of that step's end once a later step shows
// that its pop is not coming.
#pragma once

#include <new>
#include <stepprof/detail/front/control.hpp>
#include <stepprof/detail/os/memory.hpp>
#include <stepprof/detail/os/thread_key.hpp>
#include <stepprof/detail/recorder/c/pushed_scope.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

class PushedScopes {
 public:
  static constexpr std::size_t kMaxDepth = 256;

  STEPPROF_DETAIL_HOT static void push(const char* name, Kind kind) noexcept {
    Stack* stack = of_thread;
    if (kind != Kind::kCompute || stack == nullptr || stack->depth >= kMaxDepth || name == nullptr)
      return push_any(name, kind);
    PushedScope::make_compute(stack->places[stack->depth++], name);
  }

  STEPPROF_DETAIL_HOT static void pop() noexcept {
    Stack* stack = of_thread;
    if (STEPPROF_DETAIL_UNLIKELY(stack == nullptr || stack->depth <= stack->before_step)) return pop_older(stack);
    stack->pop();
  }

  __attribute__((noinline, cold)) static void push_of_unknown_kind(const char* name) noexcept {
    backend();
    // An older back end has no words for it.
    if ((gate() & kLongTable) != 0) note_misuse(Misuse::kUnknownKind);
    push_any(name, Kind::kCompute);
  }

 private:
  static constexpr std::size_t kNone = ~std::size_t{0};

  struct Stack {
    std::size_t depth = 0;        // Past kMaxDepth, scopes are only counted.
    std::size_t before_step = 0;  // How many of them were pushed before the latest edge of a step.
    bool is_in_step = false;
    // The outermost scope that has outlived its step, and that step.
    std::size_t straggler = kNone;
    std::int64_t its_step = 0;
    Ticks its_step_end = 0;
    bool its_step_was_ended = false;  // By the program, and not by the next one's beginning.
    bool is_in_later_step = false;
    alignas(PushedScope) unsigned char places[kMaxDepth][sizeof(PushedScope)];

    STEPPROF_DETAIL_HOT const PushedScope& at(std::size_t place) const noexcept {
      return *std::launder(reinterpret_cast<const PushedScope*>(places[place]));
    }

    STEPPROF_DETAIL_HOT void pop() noexcept {
      if (STEPPROF_DETAIL_LIKELY(--depth < kMaxDepth)) at(depth).end();
    }

    void begin_step(std::int64_t label) noexcept {
      is_in_later_step = straggler != kNone;
      // An aside may hold steps of its own, such as validation's, but those do not go on with training's numbers.
      if (is_in_later_step && at(straggler).kind() == Kind::kAside) {
        if (its_step_was_ended && label > its_step && label - 1 == its_step) close_straggler();
        is_in_later_step = false;
      }
      before_step = depth;
      is_in_step = true;
    }

    // The loop has come round to that kind of scope again.
    __attribute__((noinline, cold)) void push_in_later_step(Kind kind) noexcept {
      if (kind == at(straggler).kind() && kind != Kind::kCompute) close_straggler();
    }

    void end_step(std::int64_t label, bool by_program) noexcept {
      if (is_in_later_step) close_straggler();
      // Where only beginnings are marked, a compute scope around an epoch is pushed inside the step before it.
      for (std::size_t place = before_step; is_in_step && straggler == kNone && place < depth && place < kMaxDepth;
           ++place) {
        if (!by_program && at(place).kind() == Kind::kCompute) continue;
        straggler = place;
        its_step = label;
        its_step_end = read_ticks(gate());
        its_step_was_ended = by_program;
      }
      before_step = depth;
      is_in_step = false;
    }

    // With those that were pushed after it.
    __attribute__((noinline, cold)) void close_straggler() noexcept {
      const std::string_view name = at(straggler).name();
      backend().note_missed_pop({name.data(), name.size()}, its_step);
      while (depth > straggler + 1) pop();
      at(--depth).end_late(its_step_end);
      forget_above_depth();
    }

    void forget_above_depth() noexcept {
      before_step = depth;
      if (straggler < depth) return;
      straggler = kNone;
      is_in_later_step = false;
    }
  };

  __attribute__((noinline)) static void push_any(const char* name, Kind kind) noexcept {
    Stack* stack = of_thread;
    if (STEPPROF_DETAIL_UNLIKELY(stack == nullptr) && (stack = make_stack()) == nullptr) return;
    if (STEPPROF_DETAIL_UNLIKELY(stack->is_in_later_step)) stack->push_in_later_step(kind);
    if (STEPPROF_DETAIL_UNLIKELY(stack->depth >= kMaxDepth)) return drop(*stack);
    new (stack->places[stack->depth++]) PushedScope(name != nullptr ? name : cut_text(name).data(), kind);
  }

  // Not from the program's allocator, which may be where the scope is. Null if memory has run out.
  __attribute__((noinline, cold)) static Stack* make_stack() noexcept {
    // Installing a back end starts nothing, but keeps this module, and so the two callbacks, loaded.
    const Backend& installed = backend();
    if ((gate() & kLongTable) != 0) installed.watch_steps(at_step_edge);
    static const os::ThreadKey key(thread_ended);
    void* memory = os::reserve_memory(sizeof(Stack));
    if (memory == nullptr) return nullptr;
    of_thread = new (memory) Stack;
    // The beginning of a step that is already open was missed.
    of_thread->is_in_step = true;
    key.set(of_thread);
    return of_thread;
  }

  __attribute__((noinline, cold)) static void drop(Stack& stack) noexcept {
    ++stack.depth;
    note_misuse(Misuse::kPushedTooDeep);
    if (ThreadState* thread = is_recording() ? this_thread() : nullptr) thread->queue.count_drop();
  }

  __attribute__((noinline)) static void pop_older(Stack* stack) noexcept {
    if (stack == nullptr || stack->depth == 0) return note_misuse(Misuse::kUnbalancedPop);
    stack->pop();
    stack->forget_above_depth();
  }

  static void at_step_edge(StepEdge edge, std::int64_t label) noexcept {
    if (Stack* stack = of_thread)
      edge == StepEdge::kBegin ? stack->begin_step(label) : stack->end_step(label, edge == StepEdge::kEnd);
  }

  static void thread_ended(void* own) {
    auto* stack = static_cast<Stack*>(own);
    while (stack->depth > 0) stack->pop();
    os::release_memory(stack, sizeof(Stack));
    of_thread = nullptr;
  }

  // With no destructor, so that it is still there for the destructors of others.
  static inline thread_local Stack* of_thread = nullptr;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
