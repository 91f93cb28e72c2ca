#include "read/locate.hpp"

#include <algorithm>
#include <deque>
#include <fstream>
#include <map>
#include <set>
#include <stepprof/detail/xplane/names.hpp>
#include <stepprof/detail/xplane/schema.hpp>

#include "read/space_file.hpp"
#include "support/output.hpp"
#include "support/strings.hpp"

namespace stepprof::detail::command {
namespace {

// Also "host.xplane (1).pb" and "host.xplane.pb.gz", as browsers and people leave them.
bool is_profile_name(std::string_view name) {
  const std::string lower = lower_case(name);
  return contains(lower, xplane::kFileSuffix) || (contains(lower, "xplane") && ends_with(lower, ".pb"));
}

bool is_related_name(std::string_view name) {
  return contains(name, "tfevents") || contains(name, ".trace.json") || ends_with(name, ".riegeli") ||
         ends_with(name, ".partial") || ends_with(name, ".summary.json");
}

bool is_run_folder(const fs::path& folder) {
  return folder.parent_path().filename() == "profile" && folder.parent_path().parent_path().filename() == "plugins";
}

std::string host_in(const std::string& file_name) {
  const std::size_t end = lower_case(file_name).rfind(".xplane");
  return end == std::string::npos ? fs::path(file_name).stem().string() : file_name.substr(0, end);
}

class Locator {
 public:
  explicit Locator(const fs::path& root) : root_(root), real_root_(resolved(root)) {}

  Located run() && {
    std::error_code error;
    const fs::file_status status = fs::status(root_, error);
    if (!fs::exists(status)) {
      throw Failure("cannot open " + root_.string() + ": " + error.message() +
                    ". Give a log folder, a run's folder or an .xplane.pb file" +
                    (contains(root_.string(), "://") ? ", after copying it to this machine." : "."));
    }
    if (fs::is_directory(status)) {
      walk();
    } else {
      add_file(root_, resolved(root_.has_parent_path() ? root_.parent_path() : ".") / root_.filename(), {});
    }
    for (auto& entry : runs_) add_run(std::move(entry.second));
    sort_by_age();
    return std::move(found_);
  }

 private:
  // Links wait until last, so that a run that is also linked as "latest" is found under its own name.
  void walk() {
    std::deque<fs::path> folders{root_};
    std::set<fs::path> seen;
    while (!folders.empty()) {
      const fs::path folder = std::move(folders.front());
      folders.pop_front();
      if (!seen.insert(resolved(folder)).second) continue;
      show_progress("searching " + folder.string());
      std::error_code error;
      for (fs::directory_iterator at(folder, error); !error && at != fs::directory_iterator(); at.increment(error)) {
        std::error_code ignored;
        if (!at->is_directory(ignored)) {
          consider_file(at->path());
        } else if (!at->is_symlink(ignored)) {
          folders.push_front(at->path());
        } else if (leads_to_profiles(at->path())) {
          folders.push_back(at->path());
        }
      }
      if (error) found_.unlisted.push_back(folder);
    }
  }

  // Any other link may lead to a data set of millions of files.
  bool leads_to_profiles(const fs::path& link) const {
    std::error_code ignored;
    return link.filename() == "plugins" || link.filename() == "profile" ||
           is_run_folder(real_root_ / link.lexically_relative(root_)) ||
           fs::exists(link / xplane::kRunsFolder, ignored);
  }

  void consider_file(const fs::path& path) {
    constexpr std::size_t kMaxRelated = 20;
    const std::string name = path.filename();
    if (is_profile_name(name)) {
      const fs::path below = path.lexically_relative(root_);
      add_file(path, real_root_ / below, below);
    } else if (is_related_name(name) && found_.related.size() < kMaxRelated) {
      found_.related.push_back(path);
    }
  }

  void add_file(const fs::path& path, const fs::path& absolute, const fs::path& below_root) {
    const fs::path meant = with_slashes(absolute);
    const fs::path folder = meant.parent_path();
    ProfileFile file{path, host_in(meant.filename())};
    std::error_code error;
    const std::uintmax_t bytes = fs::file_size(path, error);
    file.bytes = error ? 0 : bytes;
    if (is_run_folder(absolute.parent_path()) && !contains(absolute.parent_path().filename().string(), "\\")) {
      file.placement = ends_with(path.string(), xplane::kFileSuffix) ? Placement::kInRun : Placement::kMisnamed;
    } else if (is_run_folder(folder)) {
      file.placement = Placement::kBackslashes;
    }
    Run& run = runs_[folder];
    run.folder = path.parent_path();
    run.files.push_back(file);
    if (file.placement == Placement::kLoose) {
      run.name = below_root.empty() ? file.host : below_root.parent_path().string();
      if (run.name.empty()) run.name = folder.filename();
    } else {
      const fs::path prefix = with_slashes(below_root).parent_path().parent_path().parent_path().parent_path();
      run.name = prefix / folder.filename();
    }
  }

  static fs::path with_slashes(std::string path) {
    std::replace(path.begin(), path.end(), '\\', '/');
    return fs::path(path).lexically_normal();
  }

  // Loose files in one folder are taken for a copied run, unless two of them come from the same host.
  void add_run(Run run) {
    std::sort(run.files.begin(), run.files.end(), [](const auto& a, const auto& b) { return a.path < b.path; });
    std::set<std::string> hosts;
    const auto repeats_a_host = [&hosts](const ProfileFile& file) {
      const auto host = peek_host_name(file.path);
      return host && !hosts.insert(*host).second;
    };
    if (run.files[0].placement != Placement::kLoose ||
        std::none_of(run.files.begin(), run.files.end(), repeats_a_host)) {
      found_.runs.push_back(std::move(run));
      return;
    }
    for (const ProfileFile& file : run.files) {
      const fs::path name = file.path.lexically_relative(root_).parent_path() / file.host;
      found_.runs.push_back({name, run.folder, {file}});
    }
  }

  void sort_by_age() {
    std::map<fs::path, fs::file_time_type> written;
    for (const Run& run : found_.runs) {
      std::error_code ignored;
      written[run.files[0].path] = fs::last_write_time(run.files[0].path, ignored);
    }
    std::stable_sort(found_.runs.begin(), found_.runs.end(), [&written](const Run& a, const Run& b) {
      return written[a.files[0].path] < written[b.files[0].path];
    });
  }

  fs::path root_;
  fs::path real_root_;
  std::map<fs::path, Run> runs_;
  Located found_;
};

bool have_same_bytes(const ProfileFile& a, const ProfileFile& b) {
  if (a.bytes == 0 || a.bytes != b.bytes || a.bytes > xplane::kMaxFileBytes) return false;
  std::ifstream first(a.path, std::ios::binary);
  std::ifstream second(b.path, std::ios::binary);
  using Bytes = std::istreambuf_iterator<char>;
  return first && second && std::equal(Bytes(first), Bytes(), Bytes(second), Bytes());
}

}  // namespace

Located locate(const fs::path& root) { return Locator(root).run(); }

Located locate_some(const fs::path& root) {
  Located found = locate(root);
  for (const fs::path& folder : found.unlisted) warn("cannot list " + folder.string() + "; check its permissions.");
  if (found.runs.empty()) {
    throw Failure("there is no .xplane.pb file under " + root.string() + ". To see why, run: stepprof doctor " +
                  shell_word(root));
  }
  return found;
}

const ProfileFile* original_of(const Run& run, std::size_t index) {
  for (std::size_t i = 0; i < index; ++i) {
    if (have_same_bytes(run.files[i], run.files[index])) return &run.files[i];
  }
  return nullptr;
}

bool skips_copy(const Run& run, std::size_t index) {
  const ProfileFile* original = original_of(run, index);
  if (original == nullptr) return false;
  warn(run.files[index].path.string() + " is a copy of " + original->path.filename().string() + ", and is left out.");
  return true;
}

}  // namespace stepprof::detail::command
