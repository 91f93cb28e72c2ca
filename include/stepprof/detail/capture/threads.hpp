// The program's threads that have recorded. A thread's state outlives it, until the collector has read all of it.
#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <stepprof/detail/capture/event_pools.hpp>
#include <stepprof/detail/os/thread.hpp>
#include <stepprof/detail/record/thread_state.hpp>
#include <string>
#include <vector>

namespace stepprof::detail {

// Lives as long as any record of the thread.
struct ThreadIdentity {
  std::uint64_t serial = 0;  // Unlike the system's id, never reused.
  std::uint32_t os_id = 0;
  os::ThreadName first_name;
  os::ThreadName last_name;  // Written by the thread before it sets `ended`.
  std::atomic<bool> ended{false};

  // Threads often get their name after their first scope.
  std::string name() const {
    const std::string current = os::name_of_thread(os_id);
    if (ended.load(std::memory_order_acquire)) return last_name.text;
    return current.empty() ? first_name.text : current;
  }
};

struct RecordedThread : ThreadState {
  using ThreadState::ThreadState;

  std::shared_ptr<ThreadIdentity> identity;
  os::ThreadWatch watch;
  RecordedThread* next_arrival = nullptr;

  // Used by the thread itself.
  ThreadLink* links = nullptr;
  bool is_ending = false;
  std::uint64_t steps_begun = 0;
  std::uint32_t steps_open = 0;
  Ticks aside_at_last_step = 0;
};

struct ThreadOpenSpan {
  std::shared_ptr<ThreadIdentity> thread;
  OpenSpan span;
};

class Threads {
 public:
  explicit Threads(EventPools& pools) noexcept : pools_(pools) {}

  // For the calling thread. Takes no lock, so a forked child or a busy collector cannot hold it up.
  RecordedThread* add() {
    auto identity = std::make_shared<ThreadIdentity>();
    identity->serial = last_serial_.fetch_add(1, std::memory_order_relaxed) + 1;
    identity->os_id = os::this_thread_id();
    identity->first_name = os::this_thread_name();
    auto* thread = new RecordedThread(pools_.small_pool, pools_.large_pool);
    thread->identity = std::move(identity);
    thread->next_arrival = arrivals_.load(std::memory_order_relaxed);
    while (!arrivals_.compare_exchange_weak(thread->next_arrival, thread, std::memory_order_release,
                                            std::memory_order_relaxed)) {
    }
    return thread;
  }

  // The calling thread's last use of its state. A scope in a later destructor starts afresh.
  static void retire(RecordedThread& thread) noexcept {
    if constexpr (os::kThreadLocalsOutliveKeys) {
      for (ThreadLink* link = thread.links; link != nullptr; link = link->next) link->state = nullptr;
    }
    const std::shared_ptr<ThreadIdentity> identity = thread.identity;
    identity->last_name = os::this_thread_name();
    identity->ended.store(true, std::memory_order_release);
  }

  // The rest is for the collector. mark() fixes how far the next drain() reads.
  void mark() {
    take_arrivals();
    for (Entry& entry : entries_) {
      // In this order: once a thread has ended, its position is final.
      entry.had_ended =
          entry.thread->identity->ended.load(std::memory_order_acquire) && !entry.thread->watch.can_still_record();
      entry.marked = entry.thread->queue.published();
    }
  }

  // Calls consume(identity, begin, end) for runs of records. Returns how many the threads had to drop.
  template <class Consume>
  std::uint64_t drain(Consume&& consume) {
    std::uint64_t dropped = 0;
    for (Entry& entry : entries_) {
      RecordedThread& thread = *entry.thread;
      thread.queue.drain(entry.marked,
                         [&](const Word* begin, const Word* end) { consume(thread.identity, begin, end); });
      dropped += thread.queue.take_dropped();
    }
    entries_.erase(std::remove_if(entries_.begin(), entries_.end(), [](const Entry& entry) { return entry.had_ended; }),
                   entries_.end());
    return dropped;
  }

  std::vector<ThreadOpenSpan> open_spans() {
    take_arrivals();
    std::vector<ThreadOpenSpan> spans;
    for (const Entry& entry : entries_) {
      entry.thread->open_spans.read([&](const OpenSpan& span) { spans.push_back({entry.thread->identity, span}); });
    }
    return spans;
  }

 private:
  struct Entry {
    std::unique_ptr<RecordedThread> thread;
    const Word* marked = nullptr;
    bool had_ended = false;
  };

  void take_arrivals() {
    std::vector<RecordedThread*> newest_first;
    for (RecordedThread* thread = arrivals_.exchange(nullptr, std::memory_order_acquire); thread != nullptr;
         thread = thread->next_arrival) {
      newest_first.push_back(thread);
    }
    // With room set aside, nothing can fail, and so free a state, while its thread still uses it.
    entries_.reserve(entries_.size() + newest_first.size());
    for (auto thread = newest_first.rbegin(); thread != newest_first.rend(); ++thread) {
      entries_.push_back({std::unique_ptr<RecordedThread>(*thread)});
    }
  }

  EventPools& pools_;
  std::atomic<std::uint64_t> last_serial_{0};
  std::atomic<RecordedThread*> arrivals_{nullptr};
  std::vector<Entry> entries_;
};

}  // namespace stepprof::detail
