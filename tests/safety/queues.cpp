// The lock-free parts on their own, with pools so small that every block changes hands all the time.
#include <deque>
#include <safety/support.hpp>
#include <stepprof/detail/front/open_spans.hpp>
#include <stepprof/detail/front/record_queue.hpp>

namespace detail = stepprof::detail;

// Each record is its size, then its number in every other word.
SCENARIO(queues_share_a_pool) {
  constexpr int kWriters = 3;
  constexpr detail::Word kRecords = 10000;
  constexpr std::size_t kBytes = 8 * detail::kSmallBlockBytes;
  std::vector<detail::Word> memory(kBytes / sizeof(detail::Word));
  detail::BlockPool pool(memory.data(), kBytes);
  pool.limit_to(kBytes);
  std::deque<detail::RecordQueue> queues;
  for (int i = 0; i < kWriters; ++i) queues.emplace_back(pool);

  std::atomic<long> refusals{0};
  std::thread writers([&] {
    safety::on_threads(kWriters, [&](int index) {
      detail::RecordQueue& queue = queues[static_cast<std::size_t>(index)];
      for (detail::Word number = 0; number < kRecords; ++number) {
        const std::size_t size = 2 + number % 40;
        detail::Word* record = nullptr;
        for (; (record = queue.reserve(size)) == nullptr; ++refusals) harness::sleep_ms(0.05);
        record[0] = size;
        std::fill(record + 1, record + size, number);
        queue.commit(record + size);
      }
    });
  });

  detail::Word next[kWriters] = {};
  double read = 0;
  double wrong = 0;
  double dropped = 0;
  while (read < kWriters * kRecords) {
    for (std::size_t i = 0; i < kWriters; ++i) {
      queues[i].drain(queues[i].published(), [&](const detail::Word* at, const detail::Word* end) {
        for (; at < end; at += at[0], ++next[i], ++read) wrong += at[1] != next[i] || at[at[0] - 1] != next[i] ? 1 : 0;
      });
    }
    harness::sleep_ms(0.05);
  }
  writers.join();
  for (detail::RecordQueue& queue : queues) dropped += static_cast<double>(queue.take_dropped());
  harness::tell({{"read", read}, {"wrong", wrong}, {"dropped", dropped}, {"refusals", static_cast<double>(refusals)}});
}

SCENARIO(open_spans_are_never_torn) {
  static constexpr detail::Site kSite{"step", 4, "", 0, stepprof::Kind::kCompute, true};
  detail::OpenSpans spans;
  std::atomic<int> seen{0};
  std::thread owner([&] {
    for (std::int64_t label = 1; seen < 2000; ++label) {
      const std::uint8_t slot = spans.publish(static_cast<detail::Ticks>(label), &kSite, label);
      if (label % 64 == 0) harness::sleep_ms(0.01);
      spans.withdraw(slot);
    }
  });
  int torn = 0;
  for (detail::Ticks previous = 0; seen < 2000;) {
    spans.read([&](const detail::OpenSpan& span) {
      torn += static_cast<detail::Ticks>(span.label) != span.begin ? 1 : 0;
      if (std::exchange(previous, span.begin) == span.begin) harness::sleep_ms(0.01);
      ++seen;
    });
  }
  owner.join();
  harness::tell({{"torn", torn}});
}
