#pragma once

#include <optional>
#include <stop_token>

#include "base/files.hpp"
#include "base/host.hpp"
#include "base/text.hpp"

namespace wheelgrid {

/// A program that shares the caller's terminal and process group.
struct Child {
  Strings argv;  // A bare argv[0] is looked for on the PATH of `env`.
  Variables env;
  fs::path folder;
  const File* input = nullptr;  // Each of these three is the caller's own when null.
  const File* output = nullptr;
  const File* errors = nullptr;
};

/// A child that has been started. The caller must wait for it.
class Process {
 public:
  /// `in_child` runs between fork and exec, and so must not allocate.
  explicit Process(const Child& child, const std::function<void()>& in_child = {});

  [[nodiscard]] int id() const { return id_; }
  /// Waits until the program has started, and throws if it could not.
  void require_started() const;

 private:
  std::string program_;
  int id_ = 0;
  std::optional<File> failure_;
};

/// From a status of wait(2). It is 128+N after signal N.
int exit_code_of(int status);

/// `name` itself if it has a slash. Empty unless it is a file that can be run.
std::optional<fs::path> find_on_path(const std::string& name, const std::string& path);

/// Returns the exit code. Throws if the program cannot start.
int run_attached(const Child& child, const std::stop_token& stop = {});
/// Runs the program in the place of this process.
[[noreturn]] void replace_process(Strings argv, const Variables& env);

}  // namespace wheelgrid
