#include "read/find/job_fingerprint.hpp"

#include "read/reader.hpp"
#include "read/vocabulary.hpp"

namespace stepprof::detail::command {
namespace {

// Returns true if the larger set has at least three quarters of the names in the smaller one.
bool mostly_shared(const std::set<std::string>& a, const std::set<std::string>& b) {
  const auto shared = std::count_if(a.begin(), a.end(), [&b](const std::string& name) { return b.count(name) != 0; });
  return 4 * static_cast<std::size_t>(shared) >= 3 * std::min(a.size(), b.size());
}

}  // namespace

JobFingerprint::JobFingerprint(const ProfileFile& file) {
  try {
    const Contents contents = read_profile(file);
    producer_ = contents.trace.producer;
    for (std::uint32_t site = 0; site < contents.trace.sites.size(); ++site) {
      const std::string& name = contents.trace.sites[site].name;
      // The name of a traced graph ends in a number that depends on what else the host has traced.
      if (contains(name, "__inference_") || is_graph_run(name) || is_jax_primitive(name)) continue;
      if (contents.role_of(site) == Role::kFrameworkCall) functions_.insert(name);
      if (contents.role_of(site) == Role::kOp) ops_.insert(name);
    }
    ops_.insert(contents.trace.gpu.names.begin(), contents.trace.gpu.names.end());
  } catch (const BadFile&) {
    return;  // The subcommand that reads the file reports what is wrong with it.
  }
}

bool JobFingerprint::matches(const JobFingerprint& other) const {
  if (!producer_ || !other.producer_) return true;
  return producer_ == other.producer_ && mostly_shared(functions_, other.functions_) && mostly_shared(ops_, other.ops_);
}

}  // namespace stepprof::detail::command
