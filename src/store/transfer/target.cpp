#include "store/transfer/target.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <mutex>

#include "base/error.hpp"
#include "base/sha256.hpp"
#include "util/process.hpp"

namespace wheelgrid {
namespace {

class FolderTarget : public FileTarget {
 public:
  FolderTarget(const fs::path& root, const TargetOptions& options)
      : root_(fs::weakly_canonical(fs::absolute(root) / "x").parent_path()) {
    if (!options.exclusive) return;
    lock_.emplace(FileLock::acquire(root_ / ".wheelgrid.lock", {}, [&] {
      options.on_wait("waiting for another publisher to finish with this folder");
    }));
  }

  [[nodiscard]] std::string name() const override { return root_; }

  Sizes list(const std::string& folder, int depth) override {
    Sizes files;
    const fs::path top = root_ / folder;
    if (!fs::is_directory(top)) return files;
    for (auto entry =
             fs::recursive_directory_iterator(top, fs::directory_options::skip_permission_denied);
         entry != fs::end(entry); ++entry) {
      if (entry.depth() + 1 >= depth) entry.disable_recursion_pending();
      if (entry->is_regular_file())
        files[entry->path().lexically_relative(top)] = entry->file_size();
    }
    return files;
  }

  bool try_fetch(const std::string& path, const fs::path& destination) override {
    return fs::exists(root_ / path) && fs::copy_file(root_ / path, destination);
  }

  std::string digest_of(const std::string& path) override {
    return fs::is_regular_file(root_ / path) ? sha256_file(root_ / path) : "";
  }

  void put(const std::map<std::string, Upload>& files) override {
    // One folder for all that is half written, which the next publisher clears if this one is
    // killed.
    const fs::path incoming = root_ / ".wheelgrid-incoming";
    if (lock_) PendingFile::remove_abandoned(incoming);
    for (const auto& [path, upload] : files) {
      if (upload.replaces.empty() && fs::is_regular_file(root_ / path)) continue;
      fs::create_directories((root_ / path).parent_path());
      fs::create_directory(incoming);
      const PendingFile copy(incoming);
      File(upload.source, O_RDONLY).read([&](std::string_view bytes) { copy.write(bytes); });
      copy.commit(place_for(root_ / path, upload.replaces));
    }
    if (lock_) remove_if_empty(incoming);
  }

  void remove(const std::map<std::string, std::string>& files) override {
    for (const auto& [path, digest] : files) {
      if (const auto file = Owned::file(root_ / path, has_digest(digest))) file->remove();
    }
  }

 private:
  [[nodiscard]] Owned place_for(const fs::path& path, const std::string& replaces) const {
    // With no lock, another machine may have put the same entry there meanwhile.
    if (replaces == Upload::addressed || !lock_) return Owned::addressed(path);
    const auto old = Owned::file(path, has_digest(replaces));
    return old ? *old : Owned::vacant(path);
  }

  fs::path root_;
  std::optional<FileLock> lock_;
};

class RcloneTarget : public FileTarget {
 public:
  RcloneTarget(std::string remote, TargetOptions options)
      : remote_(std::move(remote)), options_(std::move(options)) {
    if (!obtain_program("rclone")) {
      throw Error(
          fmt::format("{} is an rclone remote, and rclone is not installed", name()),
          "install rclone 1.63 or later; for a folder with a colon in its name, start with ./",
          Fault::unavailable);
    }
    if (!remote_.ends_with(':') && !remote_.ends_with('/')) remote_ += '/';
  }

  [[nodiscard]] std::string name() const override { return public_form(remote_); }

  Sizes list(const std::string& folder, int depth) override {
    Sizes files;
    const Strings arguments = {
        "lsf", "--recursive",   "--files-only", "--format=sp", fmt::format("--max-depth={}", depth),
        "--",  remote_ + folder};
    for (const std::string& line : tokens(call(arguments, true), "\n")) {
      const std::size_t end = line.find(';');
      files[line.substr(end + 1)] =
          static_cast<std::uint64_t>(parse_natural(line.substr(0, end)).value_or(0));
    }
    return files;
  }

  bool try_fetch(const std::string& path, const fs::path& destination) override {
    call({"copyto", "--", remote_ + path, destination}, true);
    return fs::is_regular_file(destination);
  }

  std::string digest_of(const std::string& path) override {
    const TemporaryFolder folder(options_.scratch);
    const fs::path copy = folder.path() / "file";
    return try_fetch(path, copy) ? sha256_file(copy) : "";
  }

  void put(const std::map<std::string, Upload>& files) override {
    for (const bool are_new : {true, false}) {
      const TemporaryFolder staging(options_.scratch);
      for (const auto& [path, upload] : files) {
        if (upload.replaces.empty() != are_new) continue;
        fs::create_directories((staging.path() / path).parent_path());
        fs::create_symlink(fs::absolute(upload.source), staging.path() / path);
      }
      if (fs::is_empty(staging.path())) continue;
      // An rclone that lacks --inplace would write a page over the one that is being served.
      call({"copy", "--copy-links", are_new ? "--ignore-existing" : "--ignore-times",
            "--no-traverse", "--inplace=false", "--", staging.path(), remote_});
    }
  }

  void remove(const std::map<std::string, std::string>& files) override {
    if (files.empty()) return;
    const TemporaryFolder staging(options_.scratch);
    std::string list;
    for (const auto& file : files) list += file.first + '\n';
    write_file(staging.path() / "list", list);
    call({"delete", "--files-from-raw", staging.path() / "list", "--", remote_});
  }

 private:
  /// Any answer will do, a refusal too. rclone's own time limits multiply by its retries.
  [[nodiscard]] bool answers_within(std::chrono::seconds time) const {
    return !run_process({.argv = {"rclone", "lsf", "--retries=1", "--low-level-retries=1", "--",
                                  remote_ + ".wheelgrid-incoming"},
                         .timeout = time},
                        options_.stop)
                .timed_out;
  }

  /// Asks once, however many threads want to know.
  void require_answer() {
    using namespace std::chrono_literals;
    const std::chrono::seconds patience = options_.impatient ? 8s : 15s;
    const std::scoped_lock lock(mutex_);
    if (!answers_)
      answers_ = answers_within(2s) || [&] {
        options_.on_wait(
            fmt::format("waiting up to {}s for {} to answer", patience.count(), name()));
        return answers_within(patience);
      }();
    if (*answers_) return;
    throw Error(fmt::format("{} did not answer within {}s", name(), patience.count()),
                "check that rclone can reach it from this machine; then run this again");
  }

  std::string call(const Strings& arguments, bool may_be_absent = false) {
    constexpr int folder_not_found = 3;
    constexpr int file_not_found = 4;
    require_answer();
    Command command{.argv = {"rclone", arguments[0], "--contimeout=10s"}};
    append(command.argv, options_.impatient
                             ? Strings{"--retries=1", "--low-level-retries=2", "--timeout=15s"}
                             : Strings{"--retries=2", "--low-level-retries=3", "--timeout=60s"});
    append(command.argv, {arguments.begin() + 1, arguments.end()});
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
  std::mutex mutex_;
  std::optional<bool> answers_;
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
    return std::make_unique<FolderTarget>(address.substr(7), options);
  if (address.find(':') < address.find('/'))
    return std::make_unique<RcloneTarget>(address, options);
  return std::make_unique<FolderTarget>(address, options);
}

}  // namespace wheelgrid
