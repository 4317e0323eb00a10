#include "publish/target.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <cstdio>

#include "base/error.hpp"
#include "base/process.hpp"

namespace wheelgrid {
namespace {

class FolderTarget : public IndexTarget {
 public:
  FolderTarget(const fs::path& root, bool read_only)
      : root_(fs::weakly_canonical(fs::absolute(root) / "x").parent_path()) {
    if (read_only) return;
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

  void fetch(const std::string& path, const fs::path& destination) override {
    fs::copy_file(root_ / path, destination);
  }

  void put(const std::map<std::string, fs::path>& files) override {
    // One folder for all that is half written, which the next publisher clears if this one is
    // killed.
    const fs::path incoming = root_ / ".wheelgrid-incoming";
    remove_tree(incoming);
    for (const auto& [path, source] : files) {
      fs::create_directories((root_ / path).parent_path());
      fs::create_directory(incoming);
      const PendingFile copy(incoming);
      File(source, O_RDONLY).read([&](std::string_view bytes) { copy.write(bytes); });
      copy.commit(root_ / path);
    }
    remove_tree(incoming);
  }

  void remove(const Strings& paths) override {
    for (const std::string& path : paths) fs::remove(root_ / path);
  }

 private:
  fs::path root_;
  std::optional<FileLock> lock_;
};

class RcloneTarget : public IndexTarget {
 public:
  RcloneTarget(std::string remote, fs::path scratch)
      : remote_(std::move(remote)), scratch_(std::move(scratch)) {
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

  void fetch(const std::string& path, const fs::path& destination) override {
    call({"copyto", "--", remote_ + path, destination});
  }

  void put(const std::map<std::string, fs::path>& files) override {
    if (files.empty()) return;
    const TemporaryFolder staging(scratch_);
    for (const auto& [path, source] : files) {
      fs::create_directories((staging.path() / path).parent_path());
      fs::create_symlink(fs::absolute(source), staging.path() / path);
    }
    // An rclone that lacks --inplace would write a page over the one that is being served.
    call({"copy", "--copy-links", "--ignore-times", "--no-traverse", "--inplace=false", "--",
          staging.path(), remote_});
  }

  void remove(const Strings& paths) override {
    if (paths.empty()) return;
    const TemporaryFolder staging(scratch_);
    write_file(staging.path() / "list", join(paths, "\n") + '\n');
    call({"delete", "--files-from-raw", staging.path() / "list", "--", remote_});
  }

 private:
  std::string call(const Strings& arguments, bool may_be_absent = false) const {
    constexpr int folder_not_found = 3;
    Command command{.argv = {"rclone"}};
    append(command.argv, arguments);
    const ProcessResult result = run_process(command);
    if (result.ok()) return result.output;
    if (may_be_absent && result.exit_code == folder_not_found) return {};
    const Strings lines = tokens(result.error, "\n");
    throw Error(fmt::format("rclone {} failed on {}: {}", arguments[0], name(),
                            lines.empty() ? "" : lines.back()),
                "check that rclone is 1.63 or later and can reach the remote; then run this again, "
                "which finishes the job");
  }

  std::string remote_;
  fs::path scratch_;
};

}  // namespace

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

std::unique_ptr<IndexTarget> open_target(const std::string& address, bool read_only,
                                         const fs::path& scratch) {
  if (address.empty() || is_upload_url(address)) {
    throw Error("--to must name a folder or an rclone remote here",
                "only `wheelgrid publish` takes an upload URL", Fault::usage);
  }
  if (address.starts_with("file://"))
    return std::make_unique<FolderTarget>(address.substr(7), read_only);
  if (address.find(':') < address.find('/'))
    return std::make_unique<RcloneTarget>(address, scratch);
  return std::make_unique<FolderTarget>(address, read_only);
}

}  // namespace wheelgrid
