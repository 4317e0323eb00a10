#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <vector>

#include "agent/compile/step.hpp"

namespace wheelgrid {

struct StepFailed : std::exception {
  explicit StepFailed(Ran how) : ran(std::move(how)) {}
  Ran ran;
};

/// Runs the steps of one compile. Work returns the messages of what it ran, or throws
/// StepFailed. Threads may share it.
class StepRunner {
 public:
  using Work = std::function<std::string()>;

  explicit StepRunner(const CompileContext& context) : context_(context) {}

  /// The first failure ends the rest.
  std::string side_by_side(const std::vector<Work>& works);
  [[nodiscard]] std::string execute(const Strings& command) const;
  /// `key` is asked only if there is a cache.
  std::string execute_or_restore(const Strings& command, const Strings& outputs,
                                 const std::function<Strings()>& key);

  /// Takes the object from the cache, or else has `compile` write it. Prints the messages.
  Compiled make_object(const fs::path& output, const std::optional<ObjectKeys>& keys,
                       const Preprocessed& host_pass, const Work& compile) const;

 private:
  /// Why a file was compiled, and how much of that was spared.
  [[nodiscard]] std::string reason(const Preprocessed& host_pass) const;

  const CompileContext& context_;
  std::atomic<int> steps_ = 0;
  std::atomic<int> restored_ = 0;
  std::stop_source stop_;
  std::mutex mutex_;  // Guards failure_.
  std::exception_ptr failure_;
};

/// Throws NotUnderstood if one of `words` names a file that is not the toolchain's, since no key
/// would hold what is in it.
void refuse_other_files(const Strings& words, const Places& places);

}  // namespace wheelgrid
