#pragma once

#include <optional>
#include <thread>

#include "agent/session.hpp"

namespace wheelgrid {

/// Lets make and ninja run more commands at once as other builds end. It speaks the protocol of
/// GNU make: a pipe holds one byte for each command beyond the first.
class JobServer {
 public:
  /// Does nothing in a job whose count cannot grow.
  explicit JobServer(const Session& session);

  /// Puts a command in front of the make and the ninja that are on PATH now.
  void route_build_tools() const;

 private:
  void raise_to(int jobs);

  const Session& session_;
  std::optional<File> pipe_;
  int jobs_ = 1;
  std::jthread watcher_;
};

/// The arguments of make or ninja without their job count, if that only repeats `share` or sets no
/// bound. Empty where the project has chosen a count of its own.
std::optional<Strings> without_job_count(const Strings& arguments, const std::string& share,
                                         bool is_parallel_by_default);

/// One call of `tool`, which is make or ninja. `command` starts with the real one.
[[noreturn]] void run_build_tool(const std::string& tool, const fs::path& pipe,
                                 const std::string& share, Strings command, Variables env);

/// Removes what `run_build_tool` has told ninja. gcc would take it for make's, and link on one
/// core.
void forget_ninja_jobserver(Variables& env);

}  // namespace wheelgrid
