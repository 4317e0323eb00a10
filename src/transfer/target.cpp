#include "transfer/target.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <cstdio>

#include "base/error.hpp"
#include "base/process.hpp"

namespace wheelgrid {
namespace {

class FolderTarget : public FileTarget {
 public:
  FolderTarget(const fs::path& root, bool exclusive)
      : root_(fs::weakly_canonical(fs::absolute(root) / "x").parent_path()) {
    if (!exclusive) return;
    lock_.emplace(FileLock::acquire(root_ / ".wheelgrid.lock", {}, [] {
      static_cast<void>(
          std::fputs("waiting for another publisher to finish with this folder\n", stderr));
    }));
  }

  [[nodiscard]] std::string name() const override { return root_; }

  std::set<std::string> list(const std::string& folder, int depth) override {
    std::set<std::string> files;
    const fs::path top = root_ / folder;
    if (!fs::is_directory(top)) return files;
    for (auto entry = fs::recursive_directory_iterator(top); entry != fs::end(entry); ++entry) {
      if (entry.depth() + 1 >= depth) entry.disable_recursion_pending();
      if (entry->is_regular_file()) files.insert(entry->path().lexically_relative(top));
    }
    return files;
  }

  bool try_fetch(const std::string& path, const fs::path& destination) override {
    return fs::exists(root_ / path) && fs::copy_file(root_ / path, destination);
  }

  void put(const std::map<std::string, fs::path>& files, Existing existing) override {
    // One folder for all that is half written, which the next publisher clears if this one is
    // killed.
    const fs::path incoming = root_ / ".wheelgrid-incoming";
    if (lock_) remove_tree(incoming);
    for (const auto& [path, source] : files) {
      if (existing == Existing::keep && fs::exists(root_ / path)) continue;
      fs::create_directories((root_ / path).parent_path());
      fs::create_directory(incoming);
      const PendingFile copy(incoming);
      File(source, O_RDONLY).read([&](std::string_view bytes) { copy.write(bytes); });
      copy.commit(root_ / path);
    }
    if (lock_) remove_tree(incoming);
  }

  void remove(const Strings& paths) override {
    for (const std::string& path : paths) fs::remove(root_ / path);
  }

 private:
  fs::path root_;
  std::optional<FileLock> lock_;
};

class RcloneTarget : public FileTarget {
 public:
  RcloneTarget(std::string remote, TargetOptions options)
      : remote_(std::move(remote)), options_(std::move(options)) {
    if (!find_program("rclone")) {
      throw Error(
          fmt::format("{} is an rclone remote, and rclone is not installed", name()),
          "install rclone 1.63 or later; for a folder with a colon in its name, start with ./",
          Fault::unavailable);
    }
    if (!remote_.ends_with(':') && !remote_.ends_with('/')) remote_ += '/';
  }

  [[nodiscard]] std::string name() const override { return public_form(remote_); }

  std::set<std::string> list(const std::string& folder, int depth) override {
    const Strings files =
        tokens(call({"lsf", "--recursive", "--files-only", fmt::format("--max-depth={}", depth),
                     "--", remote_ + folder},
                    true),
               "\n");
    return {files.begin(), files.end()};
  }

  bool try_fetch(const std::string& path, const fs::path& destination) override {
    call({"copyto", "--", remote_ + path, destination}, true);
    return fs::is_regular_file(destination);
  }

  void put(const std::map<std::string, fs::path>& files, Existing existing) override {
    if (files.empty()) return;
    const TemporaryFolder staging(options_.scratch);
    for (const auto& [path, source] : files) {
      fs::create_directories((staging.path() / path).parent_path());
      fs::create_symlink(fs::absolute(source), staging.path() / path);
    }
    // An rclone that lacks --inplace would write a page over the one that is being served.
    call({"copy", "--copy-links",
          existing == Existing::keep ? "--ignore-existing" : "--ignore-times", "--no-traverse",
          "--inplace=false", "--", staging.path(), remote_});
  }

  void remove(const Strings& paths) override {
    if (paths.empty()) return;
    const TemporaryFolder staging(options_.scratch);
    write_file(staging.path() / "list", join(paths, "\n") + '\n');
    call({"delete", "--files-from-raw", staging.path() / "list", "--", remote_});
  }

 private:
  std::string call(const Strings& arguments, bool may_be_absent = false) const {
    constexpr int folder_not_found = 3;
    constexpr int file_not_found = 4;
    Command command{.argv = {"rclone"}};
    if (options_.impatient) {
      append(command.argv,
             {"--retries=1", "--low-level-retries=2", "--contimeout=10s", "--timeout=30s"});
    }
    append(command.argv, arguments);
    const ProcessResult result = run_process(command, options_.stop);
    if (result.ok()) return result.output;
    if (may_be_absent &&
        (result.exit_code == folder_not_found || result.exit_code == file_not_found))
      return {};
    const Strings lines = tokens(result.error, "\n");
    throw Error(fmt::format("rclone {} failed on {}: {}", arguments[0], name(),
                            lines.empty() ? "" : lines.back()),
                "check that rclone is 1.63 or later and can reach the remote; then run this again, "
                "which finishes the job");
  }

  std::string remote_;
  TargetOptions options_;
};

}  // namespace

void FileTarget::fetch(const std::string& path, const fs::path& destination) {
  if (!try_fetch(path, destination)) throw Error(fmt::format("{} has no {}", name(), path));
}

bool is_upload_url(const std::string& address) {
  return address.starts_with("http://") || address.starts_with("https://");
}

std::string public_form(const std::string& address) {
  if (is_upload_url(address)) {
    const std::size_t host = address.find("//") + 2;
    const std::size_t at = address.rfind('@', address.find('/', host));
    return at == std::string::npos ? address : address.substr(0, host) + address.substr(at + 1);
  }
  // remote,option=value:path
  const std::size_t comma = address.find(',');
  const std::size_t colon = address.rfind(':');
  return comma < colon ? address.substr(0, comma) + address.substr(colon) : address;
}

std::unique_ptr<FileTarget> open_target(const std::string& address, const TargetOptions& options) {
  if (address.empty() || is_upload_url(address)) {
    throw Error(
        fmt::format("\"{}\" is neither a folder nor an rclone remote", public_form(address)),
        "write a path, or remote:path; only `wheelgrid publish` takes an upload URL", Fault::usage);
  }
  if (address.starts_with("file://"))
    return std::make_unique<FolderTarget>(address.substr(7), options.exclusive);
  if (address.find(':') < address.find('/'))
    return std::make_unique<RcloneTarget>(address, options);
  return std::make_unique<FolderTarget>(address, options.exclusive);
}

}  // namespace wheelgrid
