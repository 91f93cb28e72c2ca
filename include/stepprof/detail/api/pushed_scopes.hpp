// Each thread's stack of the scopes that were opened by a push.
#pragma once

#include <cstdlib>
#include <cstring>
#include <new>
#include <stepprof/detail/api/control.hpp>
#include <stepprof/detail/os/thread.hpp>
#include <stepprof/detail/record/scopes.hpp>
#include <utility>

namespace stepprof::detail {

class STEPPROF_DETAIL_LOCAL PushedScopes {
 public:
  static constexpr std::size_t kMaxDepth = 256;

  STEPPROF_DETAIL_HOT static void push(const char* name, Kind kind) noexcept {
    Stack& stack = of_thread;
    if (STEPPROF_DETAIL_UNLIKELY(stack.depth >= stack.capacity) && !make_room(stack)) {
      ++stack.depth;
      return;
    }
    new (stack.scopes + stack.depth++)
        NamedScope(name != nullptr ? std::string_view(name, ::strnlen(name, kMaxTextBytes)) : cut_text(name), kind);
  }

  STEPPROF_DETAIL_HOT static void pop() noexcept {
    Stack& stack = of_thread;
    if (STEPPROF_DETAIL_UNLIKELY(stack.depth == 0)) return note_misuse(Misuse::kUnbalancedPop);
    if (--stack.depth < stack.capacity) stack.scopes[stack.depth].~NamedScope();
  }

 private:
  // With no destructor, so that it is still there for the destructors of others.
  struct Stack {
    NamedScope* scopes;
    std::size_t capacity;
    std::size_t depth;  // Past the capacity, scopes are only counted.
  };

  __attribute__((noinline, cold)) static bool make_room(Stack& stack) noexcept {
    if (stack.depth == 0) {
      // Installing a back end starts nothing, but keeps this module, and so thread_ended(), loaded.
      backend();
      static const os::ThreadKey key(thread_ended);
      stack.scopes = static_cast<NamedScope*>(std::malloc(kMaxDepth * sizeof(NamedScope)));
      stack.capacity = stack.scopes != nullptr ? kMaxDepth : 0;
      key.set(&stack);
      if (stack.scopes != nullptr) return true;
    }
    note_misuse(Misuse::kPushedTooDeep);
    if (ThreadState* thread = is_recording() ? this_thread() : nullptr) thread->queue.count_drop();
    return false;
  }

  static void thread_ended(void* own) {
    Stack& stack = *static_cast<Stack*>(own);
    while (stack.depth > 0) {
      if (--stack.depth < stack.capacity) stack.scopes[stack.depth].~NamedScope();
    }
    std::free(std::exchange(stack, {}).scopes);
  }

  static inline thread_local Stack of_thread{};
};

}  // namespace stepprof::detail
