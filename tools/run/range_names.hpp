// What the name of a range, or of its domain, says about it.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <stepprof/detail/base/parsing.hpp>
#include <stepprof/detail/front/payload.hpp>
#include <string_view>

#include "run/framework_names.hpp"

namespace stepprof::detail::run {

constexpr bool is_upper(char c) noexcept { return c >= 'A' && c <= 'Z'; }
constexpr char lower(char c) noexcept { return is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c; }

inline bool same_but_for_case(std::string_view a, std::string_view b) noexcept {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](char x, char y) { return lower(x) == lower(y); });
}

struct RangeName {
  std::string_view whole;  // The name without a framework's arguments.
  std::string_view stem;   // The same without a number at the end.
  std::optional<std::int64_t> number;
  std::string_view as_written{};
  bool is_operator = false;

  bool matches(std::string_view wanted) const noexcept {
    return same_but_for_case(stem, wanted) || same_but_for_case(whole, wanted) || same_but_for_case(as_written, wanted);
  }
};

// "step 7", "step_7", "step7", "Step #7", "step[7]" and "step 7/100" are all number 7.
inline RangeName split_number(std::string_view name) {
  std::string_view rest = name;
  const auto take_last = [&rest](std::string_view characters) {
    const std::string_view taken = rest.substr(rest.find_last_not_of(characters) + 1);
    rest.remove_suffix(taken.size());
    return taken;
  };
  constexpr std::string_view kDigits = "0123456789";
  take_last(")] ");
  std::string_view digits = take_last(kDigits);
  if (digits.empty()) return {name, name, {}};
  if (rest.size() > 1 && rest.back() == '/' && is_digit(rest[rest.size() - 2])) {
    rest.remove_suffix(1);
    digits = take_last(kDigits);
  }
  take_last(" _-#:=./([");
  return {name, rest, parse_whole_number(digits)};
}

// A framework's arguments are removed before the name is cut, because the part that names the range can come after
// them.
inline RangeName read_name(std::string_view written) {
  const BareName bare = bare_name(written);
  RangeName name = split_number(cut_text(bare.text));
  if (bare.step_number) name.number = bare.step_number;
  name.as_written = cut_text(written);
  name.is_operator = bare.is_operator;
  return name;
}

// The values are in rising order of how likely the range is to be the step.
enum class Likeness : std::uint8_t { kEpoch, kPlain, kStep };

// The last word decides, so "train_step" and "TrainStep" look like a step, and "batch norm" and "writer" do not.
inline Likeness likeness_of(std::string_view stem) noexcept {
  const auto is_last_word = [stem](std::string_view word) {
    if (stem.size() < word.size()) return false;
    const std::size_t at = stem.size() - word.size();
    return same_but_for_case(stem.substr(at), word) &&
           (at == 0 || !is_letter(stem[at - 1]) || (is_upper(stem[at]) && !is_upper(stem[at - 1])));
  };
  const auto ends_in = [&](std::initializer_list<std::string_view> words) {
    return std::any_of(words.begin(), words.end(), is_last_word);
  };
  if (ends_in({"step", "timestep", "iter", "iteration", "batch", "minibatch", "round", "update"}))
    return Likeness::kStep;
  return ends_in({"epoch", "main", "shard", "chunk", "fold", "trial"}) ? Likeness::kEpoch : Likeness::kPlain;
}

// Returns true for the domains of libraries, whose ranges repeat many times in each step.
inline bool is_library_domain(std::string_view domain) noexcept {
  for (const std::string_view library :
       {"nccl", "cublas", "cudnn", "cufft", "cusparse", "cusolver", "cutensor", "cufile", "cccl", "thrust", "nvshmem",
        "tensorrt", "dali", "libcudf", "mpi", "ucx"}) {
    if (same_but_for_case(domain.substr(0, library.size()), library)) return true;
  }
  return false;
}

}  // namespace stepprof::detail::run
