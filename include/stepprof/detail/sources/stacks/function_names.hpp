// From a demangled symbol to a name that fits a table, and whether that function is the program's own.
#pragma once

#include <stepprof/detail/analysis/stacks/stack_meaning.hpp>

namespace stepprof::detail::stacks {
inline namespace STEPPROF_DETAIL_BACKEND {

inline constexpr std::size_t kMaxFunctionName = 200;

// The size of the bracketed group that `text` starts with. Inside round brackets, < and > may be operators.
inline std::size_t group_size(std::string_view text) noexcept {
  int round = 0;
  int other = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    round += c == '(' ? 1 : c == ')' ? -1 : 0;
    if (round == 0) other += c == '<' || c == '{' || c == '[' ? 1 : c == '>' || c == '}' || c == ']' ? -1 : 0;
    if (round <= 0 && other <= 0) return i + 1;
  }
  return text.size();
}

// The size of the "operator()", "operator<<" or "operator new" that `text` starts with, or 0.
inline std::size_t operator_size(std::string_view text) noexcept {
  constexpr std::string_view kWord = "operator";
  if (!starts_with(text, kWord)) return 0;
  const std::string_view rest = text.substr(kWord.size());
  if (starts_with(rest, "()")) return kWord.size() + 2;
  const std::size_t size = starts_with(rest, " ") ? rest.find('(') : rest.find_first_not_of("+-*/%^&|~!=<>,[]");
  return size == 0 ? 0 : kWord.size() + std::min(size, rest.size());
}

// Drops the return type and the parameters, and the template arguments too unless they are to be kept.
inline String bare_name(std::string_view text, bool keeps_arguments) {
  String name;
  while (!text.empty()) {
    const char c = text[0];
    std::size_t size = name.empty() || name.back() == ':' ? operator_size(text) : 0;
    if (size > 0) {
      name += text.substr(0, size);
      if (starts_with(text.substr(size), " <")) ++size;
    } else if (c == '(' || c == '[' || c == '<' || c == '{') {
      size = group_size(text);
      if (c == '{' || c == '<') name += keeps_arguments ? text.substr(0, size) : c == '<' ? "<...>" : "{lambda}";
      if (starts_with(text, "(anonymous namespace)::")) size += 2;
      for (const std::string_view qualifier : {" const", " volatile", " &&", " &"}) {
        if (c == '(' && starts_with(text.substr(size), qualifier)) size += qualifier.size();
      }
    } else {
      size = 1;
      name += c;
      if (c == ' ') name.clear();
    }
    text.remove_prefix(size);
  }
  return name;
}

// `demangled` is the symbol up to its first dot, and `suffix` the rest. The parts that a compiler splits off a
// function, such as ".cold" and ".isra.0", count as the function, except for the body of an OpenMP region.
inline String function_name(std::string_view demangled, std::string_view suffix) {
  constexpr std::size_t kLongName = 80;
  String name = bare_name(demangled, true);
  if (name.size() > kLongName) name = bare_name(demangled, false);
  if (name.empty()) name = demangled;
  if (contains(suffix, "omp_") || name.empty()) name += suffix;
  return printable(valid_text(name, kMaxFunctionName));
}

inline bool is_own_function(const Frame& frame, std::string_view module_path) noexcept {
  const bool is_system_library =
      contains(frame.module, ".so") && (begins_as_one_of(module_path, {"/usr/lib", "/lib/", "/lib64/"}) ||
                                        begins_as_one_of(frame.module, {"libc.", "libc-", "libm.", "libstdc++",
                                                                        "libc++", "libpthread", "libgcc_s", "ld-"}));
  // What is inlined from headers or linked statically is in the program's own file.
  bool is_system_name = begins_as_one_of(frame.name, {"_", "[", "std::", "stepprof::", "pthread_", "operator new"});
  for (const std::string_view name :
       {"read", "pread", "fread", "write", "pwrite", "fwrite", "fsync", "poll", "select", "sleep", "usleep",
        "nanosleep", "clock_nanosleep", "syscall", "start_thread", "clone3"})
    is_system_name = is_system_name || frame.name == name;
  return !is_system_library && !is_system_name && runtime_of(frame) == Spin::kNone;
}

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::stacks
