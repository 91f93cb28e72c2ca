#include "run/launch.hpp"

#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdlib>
#include <stepprof/detail/front/payload.hpp>
#include <stepprof/detail/recorder/collect/messages.hpp>
#include <stepprof/detail/sources/gpu/nvtx_abi.hpp>

#include "run/protocol.hpp"
#include "run/range_names.hpp"
#include "run/watcher.hpp"

namespace stepprof::detail::run {
namespace {

constexpr int kWrongRequest = 2;
constexpr int kNotExecutable = 126;
constexpr int kNotFound = 127;

std::string receiver_path() {
  char command[PATH_MAX];
  const std::string own = ::realpath("/proc/self/exe", command) != nullptr ? command : "";
  return own.substr(0, own.rfind('/') + 1) + STEPPROF_RECEIVER_PATH;
}

// Returns an error message, or empty text if the name is valid.
std::string fault_in_name(const std::string& flag, const std::string& name) {
  if (!name.empty() && name.size() <= kMaxTextBytes && name.find(kNameSeparator) == std::string::npos) return {};
  return flag + ' ' + in_quotes(name) + ": a range's name is one line of 1 to " + std::to_string(kMaxTextBytes) +
         " bytes.";
}

const std::vector<std::string>& ranges_of(const Request& request, Kind kind) {
  return kind == Kind::kInput ? request.input_ranges : kind == Kind::kWait ? request.wait_ranges : request.aside_ranges;
}

// Returns an error message if two flags name the same range.
std::string fault_in_part(const Request& request, const KindFlag& flag, const std::string& name) {
  const std::string given = flag.flag + (' ' + in_quotes(name));
  if (same_but_for_case(name, request.step_range.value_or("step"))) {
    return given + " names the step itself. Name a range inside the step, or between two.";
  }
  for (const KindFlag& other : kKindFlags) {
    for (const std::string& others : ranges_of(request, other.kind)) {
      if (other.kind == flag.kind || !same_but_for_case(name, others)) continue;
      return given + " is also given to " + other.flag + ". Keep one of the two.";
    }
  }
  return {};
}

std::string fault_in(const Request& request) {
  if (request.command.empty()) return "no program was given. Use: stepprof run -- PROGRAM [ARGUMENTS...]";
  for (const KindFlag& flag : kKindFlags) {
    const std::vector<std::string>& names = ranges_of(request, flag.kind);
    if (names.size() > kMaxRangesOfKind) {
      return flag.flag + (" is given more than " + std::to_string(kMaxRangesOfKind)) +
             " times. A name also matches with any number after it, so leave the numbers out.";
    }
    for (const std::string& name : names) {
      if (std::string fault = fault_in_name(flag.flag, name); !fault.empty()) return fault;
      if (std::string fault = fault_in_part(request, flag, name); !fault.empty()) return fault;
    }
  }
  return request.step_range ? fault_in_name("--step-range", *request.step_range) : "";
}

std::string obstacle_to(const std::string& receiver) {
  if (const std::string tool = os::environment(nvtx::kToolVariable); !tool.empty()) {
    return nvtx::kToolVariable + (" is already set, to " + in_quotes(tool, 400)) +
           ", and NVTX sends its ranges to one tool only. Unset it, or run the program outside that tool.";
  }
  if (::access(receiver.c_str(), R_OK) == 0) return {};
  const std::string cause = os::error_text(errno);
  return "cannot read " + in_quotes(receiver, 400) + ", which receives the ranges: " + cause +
         ". Install stepprof again, and move its bin and lib folders only together.";
}

// An empty value is set too, so that nothing is inherited from an outer `stepprof run`.
void set_variable(const char* name, const std::string& value) {
  value.empty() ? ::unsetenv(name) : ::setenv(name, value.c_str(), 1);
}

int execute(std::vector<std::string> command, const std::string& status_file) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  ::execvp(words[0], words.data());

  const int error = errno;
  if (!status_file.empty()) os::remove_file(status_file);
  const bool lacks_folder = error == ENOENT && !contains(command[0], "/") && os::exists(command[0]);
  say("cannot run " + in_quotes(command[0], 400) + ": " + os::error_text(error) + ". " +
      (lacks_folder      ? "It is not on PATH; write " + shell_quoted("./" + command[0]) + '.'
       : error == ENOENT ? "Check its path, and that of its interpreter if it is a script."
                         : "Name an executable file."));
  return error == ENOENT ? kNotFound : kNotExecutable;
}

}  // namespace

int launch(const Request& request) {
  const bool is_off = steps_setting() == "off";
  const std::string receiver = receiver_path();
  std::string refusal = fault_in(request);
  if (refusal.empty() && !is_off) refusal = obstacle_to(receiver);
  if (!refusal.empty()) {
    say(refusal);
    return kWrongRequest;
  }
  if (is_off) return execute(request.command, "");

  const std::string status_file =
      is_first_rank() ? start_watcher(request.command[0], request.step_range.value_or("")) : "";
  set_variable(nvtx::kToolVariable, receiver);
  set_variable(kStepRangeVariable, request.step_range.value_or(""));
  for (const KindFlag& flag : kKindFlags) {
    std::string names;
    for (const std::string& name : ranges_of(request, flag.kind)) names += name + kNameSeparator;
    set_variable(flag.variable, names);
  }
  set_variable(kStatusFileVariable, status_file);
  set_variable(kProgramIdVariable, std::to_string(os::process_id()));
  return execute(request.command, status_file);
}

}  // namespace stepprof::detail::run
