#include "read/infer/gaps.hpp"

#include <stepprof/detail/analysis/model/quantiles.hpp>

#include "read/vocabulary.hpp"

namespace stepprof::detail::command {
namespace {

class GapDivider {
 public:
  GapDivider(const Trace& trace, const WorkSequence& work, const Turns& turns)
      : trace_(trace), work_(work), turns_(turns.training), begin_with_fetch_(turns.begin_with_fetch) {
    learn_usual_gap();
  }

  std::vector<Marker> mark() const {
    std::vector<Marker> markers;
    std::size_t turn_first = 0;
    for (std::size_t i = 0; i <= turns_.size(); ++i) {
      WorkRange extra = extra_in_gap(i);
      const bool is_between_turns = i > 0 && i < turns_.size();
      if (is_between_turns && !is_aside(extra)) {
        // A turn begins with its fetch, or else as soon as the training of the previous one ends.
        const std::size_t boundary = begin_with_fetch_ ? extra.end : gap(i).first;
        extra = {boundary, boundary};
      }
      if (i > 0) markers.push_back(marker_at(span_of({turn_first, extra.first}), work_[turn_first].thread, i - 1));
      turn_first = extra.end;
      if (extra.size() == 0) continue;
      Marker& aside = markers.emplace_back(marker_at(span_of(extra), work_[extra.first].thread, 0));
      aside.is_evaluation = true;
      aside.aside_name = name_of_aside(extra);
    }
    return markers;
  }

 private:
  // Gap i comes before turn i. The last gap follows the last turn.
  WorkRange gap(std::size_t i) const {
    return {i == 0 ? 0 : turns_[i - 1].end, i == turns_.size() ? work_.size() : turns_[i].first};
  }

  Interval span_of(WorkRange range) const { return {work_[range.first].begin_ns, work_[range.end - 1].end_ns}; }

  // The usual gap is among the shortest, because up to half of the gaps may hold a validation.
  void learn_usual_gap() {
    std::vector<WorkRange> gaps;
    std::vector<Nanos> periods;
    for (std::size_t i = 1; i < turns_.size(); ++i) {
      if (!begin_with_fetch_ || !runs_model(work_, fetches_in(work_, gap(i)))) gaps.push_back(gap(i));
      periods.push_back(work_[turns_[i].first].begin_ns - work_[turns_[i - 1].first].begin_ns);
    }
    period_ns_ = quantile(periods, 0.25);
    if (gaps.empty()) return;
    std::stable_sort(gaps.begin(), gaps.end(), [](WorkRange a, WorkRange b) { return a.size() < b.size(); });
    usual_ = gaps[gaps.size() / 4];
    const auto alike =
        std::count_if(gaps.begin(), gaps.end(), [this](WorkRange a) { return a.size() == usual_.size(); });
    // If the gaps all differ, as with sequences of varying length, only a much longer one holds anything else.
    if (3 * static_cast<std::size_t>(alike) < gaps.size()) largest_plain_gap_ = 2 * gaps[3 * gaps.size() / 4].size();
  }

  // Returns how many pieces of work at the start of `range`, and at most `limit`, are those of the usual gap.
  std::size_t usual_prefix(WorkRange range, std::size_t limit) const {
    std::size_t count = 0;
    limit = std::min({limit, range.size(), usual_.size()});
    while (count < limit && work_[range.first + count].site == work_[usual_.first + count].site) ++count;
    return count;
  }

  std::size_t usual_suffix(WorkRange range) const {
    std::size_t count = 0;
    const std::size_t limit = std::min(range.size(), usual_.size());
    while (count < limit && work_[range.end - count - 1].site == work_[usual_.end - count - 1].site) ++count;
    return count;
  }

  // Returns the position at which the turn after this gap begins.
  std::size_t head_of(WorkRange range) const {
    const WorkRange fetches = begin_with_fetch_ ? fetches_in(work_, range) : WorkRange();
    if (fetches.size() == 0) return range.end - usual_suffix(range);
    // A turn may fetch from several loaders. Any earlier fetch belongs to a validation, or found its loader empty.
    std::size_t wanted = std::max<std::size_t>(count_with(work_, usual_, sign::kFetch), 1);
    std::size_t head = fetches.end;
    while (wanted > 0 && head > fetches.first) wanted -= work_[--head].has(sign::kFetch) ? 1U : 0U;
    return head;
  }

  // Returns the position at which the first turn begins. It also traces and compiles, so it need not look like the
  // others.
  std::size_t first_head() const {
    const WorkRange before = gap(0);
    if (begin_with_fetch_ && fetches_in(work_, before).size() > 0) return head_of(before);
    if (turns_.size() == 1) return 0;
    std::size_t head = head_of(before);
    // Eager code also creates its constants and variables the first time, so it may have up to twice the usual ops.
    const bool is_unlike_others = !work_[before.end].is_function && 2 * usual_suffix(before) < usual_.size();
    if (is_unlike_others) head = before.end - std::min(before.size(), 2 * usual_.size());
    for (std::size_t i = head; i-- > 0;) {
      if (work_[i].has(sign::kCompile)) head = i;
    }
    return head;
  }

  // Returns the part of gap i that is neither the tail of one turn nor the head of the next.
  WorkRange extra_in_gap(std::size_t i) const {
    if (i == 0) return {0, first_head()};
    const WorkRange range = gap(i);
    const bool is_last = i == turns_.size();
    const std::size_t head = is_last ? range.end : head_of(range);
    // Without a fetch, the usual gap's tail is whatever does not also precede a turn that follows other work.
    const std::size_t usual_tail = begin_with_fetch_ ? fetches_in(work_, usual_).first - usual_.first
                                                     : usual_.size() - usual_suffix(is_last ? gap(0) : range);
    return {range.first + usual_prefix({range.first, head}, usual_tail), head};
  }

  // Extra work that is brief, such as printing the loss now and then, is a part of the turns.
  bool is_aside(WorkRange extra) const {
    if (extra.size() == 0) return false;
    if (count_with(work_, extra, sign::kFetch) > 0) return true;
    if (extra.size() + usual_.size() <= largest_plain_gap_) return false;
    if (count_with(work_, extra, sign::kLayer) > 0) return true;
    // A function may return before its work is done, so it lasts until the loop goes on.
    Interval span = span_of(extra);
    if (work_[extra.end - 1].is_function) span.end_ns = work_[extra.end].begin_ns;
    return span.duration_ns() > period_ns_ / 4;
  }

  std::string name_of_aside(WorkRange extra) const {
    if (count_with(work_, extra, sign::kLayer) > 0) return std::string(kValidation);
    const Work* longest = nullptr;
    for (std::size_t i = extra.first; i < extra.end; ++i) {
      const Work& work = work_[i];
      if (work.has(sign::kFetch)) continue;
      if (longest == nullptr || work.end_ns - work.begin_ns > longest->end_ns - longest->begin_ns) longest = &work;
    }
    const bool only_restarts_loader = count_with(work_, extra, sign::kFetch) > 0 && !runs_model(work_, extra);
    if (longest == nullptr) return "end of epoch";
    const std::string& name = trace_.sites[longest->site].name;
    if (const std::string_view known = kind_of_aside(name); !known.empty()) return std::string(known);
    return only_restarts_loader ? "end of epoch" : name;
  }

  const Trace& trace_;
  const WorkSequence& work_;
  const std::vector<WorkRange>& turns_;
  const bool begin_with_fetch_;
  WorkRange usual_;
  std::size_t largest_plain_gap_ = 0;
  Nanos period_ns_ = 0;
};

}  // namespace

std::vector<Marker> mark_turns(const Trace& trace, const WorkSequence& work, const Turns& turns) {
  return turns.training.empty() ? std::vector<Marker>() : GapDivider(trace, work, turns).mark();
}

}  // namespace stepprof::detail::command
