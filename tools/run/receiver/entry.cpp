// The library that NVTX loads into the program: its entry point, and the functions that it puts in NVTX's tables.
#include <cstring>
#include <utility>

#include "run/receiver/abi.hpp"
#include "run/receiver/thread_ranges.hpp"

namespace stepprof::detail::run {
namespace {

Process* process = nullptr;  // This is set as the library loads. It is null if memory ran out.
thread_local ThreadRanges* of_thread = nullptr;

// Returns null if memory has run out.
ThreadRanges* thread_ranges() noexcept {
  static const os::ThreadKey key([](void*) { delete std::exchange(of_thread, nullptr); });
  if (of_thread == nullptr) {
    of_thread = new (std::nothrow) ThreadRanges(*process);
    key.set(of_thread);
  }
  return of_thread;
}

template <class Number>
Number payload_as(const nvtx::Attributes& attributes) noexcept {
  Number number;
  std::memcpy(&number, &attributes.payload, sizeof(number));
  return number;
}

void read_payload(const nvtx::Attributes& attributes, Description& range) noexcept {
  const std::int32_t type = attributes.payload_type;
  if (type == nvtx::kSignedPayload || type == nvtx::kUnsignedPayload) {
    range.whole_payload = payload_as<std::int64_t>(attributes);
  }
  if (type == nvtx::kSigned32Payload) range.whole_payload = payload_as<std::int32_t>(attributes);
  if (type == nvtx::kUnsigned32Payload) range.whole_payload = payload_as<std::uint32_t>(attributes);
  if (type == nvtx::kDoublePayload) range.real_payload = payload_as<double>(attributes);
  if (type == nvtx::kFloatPayload) range.real_payload = payload_as<float>(attributes);
}

// Each overload calls use(text) with the name that the program passed, in whichever form.
template <class Use>
auto with_text(const char* narrow, Use use) noexcept {
  // JAX puts a module's name after arguments of any length.
  constexpr std::size_t kLongestRead = 4096;
  return use(narrow != nullptr ? std::string_view(narrow, ::strnlen(narrow, kLongestRead)) : "(null)");
}

template <class Use>
auto with_text(const wchar_t* wide, Use use) noexcept {
  return use(Utf8(wide).view());
}

template <class Use>
auto with_text(const nvtx::Attributes* attributes, Use use) noexcept {
  const void* message = attributes != nullptr ? attributes->message : nullptr;
  const std::int32_t type = message != nullptr ? attributes->message_type : 0;
  if (type == nvtx::kNarrowMessage) return with_text(static_cast<const char*>(message), use);
  if (type == nvtx::kWideMessage) return with_text(static_cast<const wchar_t*>(message), use);
  return use(type == nvtx::kRegisteredMessage ? static_cast<const KeptText*>(message)->view() : "(unnamed)");
}

template <class Message, class Use>
auto with_description(Domain domain, const Message* message, Use use) noexcept {
  return with_text(message, [&](std::string_view text) {
    Description range{read_name(text), domain};
    if constexpr (std::is_same_v<Message, nvtx::Attributes>) {
      if (message != nullptr) read_payload(*message, range);
    }
    return use(range);
  });
}

template <class Message>
int push(Domain domain, const Message* message) noexcept {
  ThreadRanges* ranges = thread_ranges();
  if (ranges == nullptr) return -1;
  return with_description(domain, message, [ranges](const Description& range) { return ranges->push(range); });
}

int pop(Domain domain) noexcept {
  ThreadRanges* ranges = thread_ranges();
  return ranges != nullptr ? ranges->pop(domain) : -1;
}

template <class Message>
RangeId start(Domain domain, const Message* message) noexcept {
  ThreadRanges* ranges = thread_ranges();
  if (ranges == nullptr) return 0;
  return with_description(domain, message, [ranges](const Description& range) { return ranges->start(range); });
}

void end(Domain, RangeId id) noexcept {
  if (ThreadRanges* ranges = thread_ranges()) ranges->end(id);
}

template <class Message>
void mark(Domain domain, const Message* message) noexcept {
  if (is_recording()) with_description(domain, message, ThreadRanges::mark);
}

template <class Character>
const KeptText* keep(const Character* text) noexcept {
  return with_text(text, KeptText::of);
}

template <class Character>
const KeptText* register_string(Domain, const Character* text) noexcept {
  return keep(text);
}

template <class Character>
void name_thread(std::uint32_t id, const Character* text) noexcept {
  with_text(text, [id](std::string_view name) { process->thread_names.set(id, cut_text(name)); });
}

// The core module's functions are the domain module's, less the first parameter.
template <auto kFunction, class... Parameters>
auto in_default_domain(Parameters... parameters) noexcept {
  return kFunction(nullptr, parameters...);
}

class Table {
 public:
  Table(const nvtx::Callbacks& callbacks, int module) noexcept {
    if (callbacks.get_module(module, &slots_, &size_) == 0) size_ = 0;
  }

  template <class Result, class... Parameters>
  void set(unsigned id, Result (*function)(Parameters...) noexcept) const noexcept {
    if (id < size_ && slots_[id] != nullptr) *slots_[id] = bit_copy<nvtx::Function>(function);
  }

 private:
  nvtx::Function** slots_ = nullptr;
  unsigned size_ = 0;
};

template <class Message>
void set_core_functions(const Table& core, unsigned mark_id, unsigned start_id, unsigned push_id) noexcept {
  core.set(mark_id, &in_default_domain<&mark<Message>, const Message*>);
  core.set(start_id, &in_default_domain<&start<Message>, const Message*>);
  core.set(push_id, &in_default_domain<&push<Message>, const Message*>);
}

void fill_tables(const nvtx::Callbacks& callbacks) noexcept {
  const Table core(callbacks, nvtx::kCoreModule);
  set_core_functions<nvtx::Attributes>(core, nvtx::kMark, nvtx::kStart, nvtx::kPush);
  set_core_functions<char>(core, nvtx::kMarkNarrow, nvtx::kStartNarrow, nvtx::kPushNarrow);
  set_core_functions<wchar_t>(core, nvtx::kMarkWide, nvtx::kStartWide, nvtx::kPushWide);
  core.set(nvtx::kEnd, &in_default_domain<&end, RangeId>);
  core.set(nvtx::kPop, &in_default_domain<&pop>);
  core.set(nvtx::kNameThreadNarrow, &name_thread<char>);
  core.set(nvtx::kNameThreadWide, &name_thread<wchar_t>);

  const Table domains(callbacks, nvtx::kDomainModule);
  domains.set(nvtx::kDomainMark, &mark<nvtx::Attributes>);
  domains.set(nvtx::kDomainStart, &start<nvtx::Attributes>);
  domains.set(nvtx::kDomainEnd, &end);
  domains.set(nvtx::kDomainPush, &push<nvtx::Attributes>);
  domains.set(nvtx::kDomainPop, &pop);
  domains.set(nvtx::kRegisterNarrow, &register_string<char>);
  domains.set(nvtx::kRegisterWide, &register_string<wchar_t>);
  domains.set(nvtx::kDomainCreate, &keep<char>);
  domains.set(nvtx::kDomainCreateWide, &keep<wchar_t>);
}

void make_process() { process = new Process; }

__attribute__((constructor)) void load() noexcept {
  if (!try_run(make_process)) return;
  static constexpr Receiver kReceiver{[](std::uint32_t id) noexcept { return process->thread_names.of(id); },
                                      []() noexcept { return process->steps.banner(); }};
  hub().receiver = &kReceiver;
  os::in_forked_child([] { process->messages.forked(); });
  // The program's own recorder loads this library as it starts, and then there is a profile with or without ranges.
  if (installed_backend() != nullptr) process->messages.dismiss_watcher();
}

__attribute__((destructor)) void unload() noexcept {
  if (process != nullptr) try_run([] { process->explain_at_exit(); });
}

}  // namespace
}  // namespace stepprof::detail::run

// NVTX calls it once for each executable or library that uses NVTX. Returns 0 for a failure.
extern "C" __attribute__((visibility("default"))) int InitializeInjectionNvtx2(
    stepprof::detail::nvtx::GetExportTable get_table) noexcept {
  namespace detail = stepprof::detail;
  const auto* callbacks = static_cast<const detail::nvtx::Callbacks*>(get_table(detail::nvtx::kCallbacksTable));
  if (detail::run::process == nullptr || callbacks == nullptr || callbacks->size < sizeof(*callbacks)) return 0;
  detail::run::fill_tables(*callbacks);
  return 1;
}

// A program's own stepprof looks for this symbol, and then does not send its scopes here.
extern "C" __attribute__((visibility("default"))) void stepprof_nvtx_receiver() noexcept {}
