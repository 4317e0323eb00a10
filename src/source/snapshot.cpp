#include "source/snapshot.hpp"

#include <fmt/core.h>

#include <set>

#include "base/error.hpp"
#include "base/sha256.hpp"
#include "source/archive.hpp"
#include "source/git.hpp"

namespace wheelgrid {
namespace {

using Kind = SourceEntry::Kind;

std::string inside(const std::string& folder, const std::string& name) {
  if (name == ".") return folder;
  return folder == "." ? name : folder + '/' + name;
}

/// setuptools would find its old objects up to date, and pack them in place of the new source.
bool is_build_leftover(const std::string& path) {
  static const Strings globs = {"**/build/lib", "**/build/lib.*", "**/build/temp.*",
                                "**/build/bdist.*", "**/__pycache__"};
  return (path.find("build/") != std::string::npos ||
          path.find("__pycache__") != std::string::npos) &&
         is_selected(globs, path);
}

/// Collects the files under one root, and never follows a link.
class Lister {
 public:
  Lister(fs::path root, std::vector<fs::path> excluded, Progress& progress)
      : root_(std::move(root)), excluded_(std::move(excluded)), progress_(progress) {
    std::erase_if(excluded_, [&](const fs::path& path) { return is_within(root_, path); });
  }

  /// `pristine`: an unpacked archive, which has no leftovers.
  void add_folder(const std::string& folder, bool pristine) {
    if (folder != ".") entries_.push_back({folder, Kind::folder});
    for (const auto& entry : fs::directory_iterator(root_ / folder)) {
      const std::string path = inside(folder, entry.path().filename());
      if (is_excluded(path)) continue;
      if (!pristine && (entry.path().filename() == ".git" || is_build_leftover(path))) continue;
      if (!fs::is_directory(entry.symlink_status())) {
        add_file(path);
      } else if (!pristine && is_checkout_root(entry.path())) {
        add_checkout(path);
      } else {
        add_folder(path, pristine);
      }
    }
  }

  void add_checkout(const std::string& folder) {
    const Git git(root_ / folder, progress_.stop());
    std::set<std::string> paths;
    for (const std::string& name : git.tracked()) paths.insert(inside(folder, name));
    for (std::string name : git.untracked()) {
      if (name.ends_with('/')) name.pop_back();
      if (!is_build_leftover(name)) paths.insert(inside(folder, name));
    }
    for (const std::string& path : paths) {
      if (is_excluded(path) || lies_behind_link(path)) continue;
      if (!fs::is_directory(fs::symlink_status(root_ / path))) {
        add_file(path);
        continue;
      }
      entries_.push_back({path, Kind::folder});
      if (is_checkout_root(root_ / path)) {
        add_checkout(path);
      } else if (fs::is_empty(root_ / path)) {
        progress_.warn(fmt::format("the submodule {} is not checked out", path),
                       "if the build needs it, run `git submodule update --init --recursive`");
      }
    }
  }

  std::vector<SourceEntry> finish() {
    std::sort(entries_.begin(), entries_.end(),
              [](const SourceEntry& a, const SourceEntry& b) { return a.path < b.path; });
    return std::move(entries_);
  }

 private:
  [[nodiscard]] bool is_excluded(const std::string& path) const {
    const std::string full = (root_ / path).string() + '/';
    return std::any_of(excluded_.begin(), excluded_.end(), [&](const fs::path& excluded) {
      return full.starts_with(excluded.string() + '/');
    });
  }

  /// git still tracks the files of a folder that has been replaced by a link.
  [[nodiscard]] bool lies_behind_link(const std::string& path) const {
    return std::any_of(links_.begin(), links_.end(),
                       [&](const std::string& link) { return path.starts_with(link); });
  }

  void add_file(const std::string& path) {
    if (progress_.stop().stop_requested()) throw Cancelled();
    const fs::path file = root_ / path;
    const fs::file_status status = fs::symlink_status(file);
    if (fs::is_symlink(status)) {
      entries_.push_back({path, Kind::link, fs::read_symlink(file)});
      if (std::error_code error; fs::is_directory(file, error)) links_.push_back(path + '/');
    } else if (fs::is_regular_file(status)) {
      const bool runs = (status.permissions() & fs::perms::owner_exec) != fs::perms::none;
      entries_.push_back(
          {path, runs ? Kind::program : Kind::file, sha256_file(file), fs::file_size(file)});
    }
  }

  fs::path root_;
  std::vector<fs::path> excluded_;
  Progress& progress_;
  std::vector<SourceEntry> entries_;
  Strings links_;
};

std::vector<SourceEntry> list_folder(const fs::path& root, const std::vector<fs::path>& excluded,
                                     bool pristine, Progress& progress) {
  Lister lister(root, excluded, progress);
  lister.add_folder(".", pristine);
  return lister.finish();
}

fs::path unpack_sdist(const fs::path& file, const fs::path& folder, const std::stop_token& stop) {
  extract_archive(file, folder, {}, stop);
  const std::vector<fs::directory_entry> top(fs::directory_iterator(folder), {});
  return top.size() == 1 && fs::is_directory(top[0].symlink_status()) ? top[0].path() : folder;
}

std::string escape(const std::string& text) {
  return replace_all(replace_all(replace_all(text, "\\", "\\\\"), "\n", "\\n"), "\t", "\\t");
}

}  // namespace

bool is_selected(const Strings& sources, const std::string& path) {
  return sources.empty() || std::any_of(sources.begin(), sources.end(), [&](const std::string& g) {
           return path_glob_matches(g, path);
         });
}

Snapshot::Snapshot(const Request& request, Progress& progress)
    : scratch_(std::make_unique<TemporaryFolder>(request.scratch)) {
  if (!fs::exists(request.source)) {
    throw Error(fmt::format("the source {} does not exist", request.source.string()),
                "project.source is a folder or an sdist, relative to the matrix file",
                Fault::usage);
  }
  root_ = fs::canonical(request.source);
  if (!fs::is_directory(root_)) {
    root_ = unpack_sdist(root_, scratch_->path(), progress.stop());
    entries_ = list_folder(root_, {}, true, progress);
  } else if (Git(root_, progress.stop()).covers_folder()) {
    list_checkout(request, progress);
  } else {
    std::vector<fs::path> excluded = request.excluded;
    excluded.push_back(request.matrix_file);
    entries_ = list_folder(root_, excluded, false, progress);
  }
}

void Snapshot::list_checkout(const Request& request, Progress& progress) {
  const Git git(root_, progress.stop());
  commit_ = git.head();
  std::vector<fs::path> excluded = request.excluded;
  if (request.with_repository && !commit_.empty()) {
    const fs::path top = git.top();
    project_folder_ = root_.lexically_relative(top);
    root_ = top;
    repository_state_ = Git(root_, progress.stop()).state();
  }
  // With a tracked file missing, every build would take its repository for dirty.
  const bool keep_matrix = !repository_state_.empty() &&
                           contains(Git(root_, progress.stop()).tracked(),
                                    request.matrix_file.lexically_relative(root_).string());
  if (!keep_matrix) excluded.push_back(request.matrix_file);
  Lister lister(root_, excluded, progress);
  lister.add_checkout(".");
  entries_ = lister.finish();
}

std::string Snapshot::listing(const Strings& sources) const {
  std::string text = project_folder_ + '\n';
  if (!repository_state_.empty())
    text += fmt::format("git\t{}\t{}\n", commit_, sha256(repository_state_));
  for (const SourceEntry& entry : entries_) {
    if (!is_selected(sources, entry.path)) continue;
    text += fmt::format("{}\t{}\t{}\n", static_cast<char>(entry.kind), escape(entry.content),
                        escape(entry.path));
  }
  return text;
}

std::string project_folder_in(const std::string& listing) {
  return listing.substr(0, listing.find('\n'));
}

std::string Snapshot::read(const std::string& path, const Strings& sources) const {
  const std::string wanted = fs::path(inside(project_folder_, path)).lexically_normal();
  const bool listed = std::any_of(entries_.begin(), entries_.end(),
                                  [&](const SourceEntry& entry) { return entry.path == wanted; });
  const bool readable =
      listed && is_selected(sources, wanted) && fs::is_regular_file(root_ / wanted);
  return readable ? read_file(root_ / wanted) : "";
}

bool Snapshot::has_folder(const std::string& path) const {
  const std::string folder = inside(project_folder_, path);
  return folder == "." || std::any_of(entries_.begin(), entries_.end(), [&](const SourceEntry& e) {
           return (e.path + '/').starts_with(folder + '/');
         });
}

void Snapshot::archive(const Sink& sink, const std::stop_token& stop) const {
  ArchiveWriter writer(sink);
  for (const SourceEntry& entry : entries_) {
    if (stop.stop_requested()) throw Cancelled();
    writer.add(entry, root_ / entry.path);
  }
  if (!repository_state_.empty()) {
    const TemporaryFolder copy(scratch_->path());
    const Git git(root_, stop);
    git.copy_to(copy.path());
    if (git.state() != repository_state_) {
      throw Error("the repository changed while it was being copied", "run the build again");
    }
    writer.add_tree(copy.path());
  }
  writer.close();
}

}  // namespace wheelgrid
