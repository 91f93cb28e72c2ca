// Lets the last rank to finish a capture compare all of them, through small files and without anyone waiting.
#pragma once

#include <optional>
#include <stepprof/detail/analysis/steps/ranks.hpp>
#include <stepprof/detail/recorder/store/log_folder.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

inline String post_text(const RankFigures& rank) {
  return decimal(rank.step_ns) + ' ' + decimal(rank.waiting_ns) + ' ' + decimal(rank.input_ns) +
         (rank.wait_is_measured ? " 1" : " 0");
}

inline std::optional<RankFigures> read_post(int rank, std::string_view post) {
  const auto step = parse_whole_number(take_until(post, ' '));
  const auto waiting = parse_whole_number(take_until(post, ' '));
  const auto input = parse_whole_number(take_until(post, ' '));
  if (!step || !waiting || !input) return std::nullopt;
  return RankFigures{rank, *step, *waiting, *input, post == "1"};
}

// Each rank writes its figures before it reads the others', so at least one sees them all. One of those wins the right
// to report.
inline std::optional<Straggler> compare_ranks(const Settings& settings, const Roster& roster, const String& run,
                                              const RankFigures& own) {
  constexpr int kMaxComparedRanks = 1024;
  if (!settings.has_peers || std::max(settings.world_size, own.rank + 1) > kMaxComparedRanks) return std::nullopt;
  const auto post_of = [&](int rank) { return roster.file(run + ".rank" + decimal(rank) + ".txt"); };
  os::replace_small_file(post_of(own.rank), post_text(own));
  Vector<RankFigures> ranks;
  // The ranks are read from the next one round to this one, so that ranks which finish in order each read only one
  // file.
  for (int rank = own.rank + 1;; ++rank) {
    // The launcher may not have given the number of ranks.
    if (rank >= std::max(settings.world_size, own.rank + 1) && !roster.has_joined(rank)) rank = 0;
    const auto figures = read_post(rank, os::read_small_file(post_of(rank)).value_or(""));
    if (figures) ranks.push_back(*figures);
    // A rank with no steps, such as a parameter server, never posts. Rank 0 would be the leader if it had steps.
    if (!figures && (rank == 0 ? roster.is_led_by(0) : roster.has_joined(rank))) return std::nullopt;
    if (rank == own.rank) break;
  }
  std::optional<Straggler> straggler = find_straggler(ranks);
  // If the comparison is not settled, the files stay for a rank that is merely late.
  const bool is_settled = straggler || (ranks.size() > 1 && static_cast<int>(ranks.size()) == settings.world_size);
  if (!is_settled || os::create_file(roster.file(run + ".compared")) != 0) return std::nullopt;
  for (const RankFigures& rank : ranks) os::remove_file(post_of(rank.rank));
  return straggler;
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
