#pragma once

#include <string>
#include <string_view>

namespace wheelgrid {

enum class Step { build, repair, finish, test, unknown };

/// Ordered from best to worst, so that a cell's status is the largest of its steps'.
enum class Status {
  not_run,
  cached,
  passed,
  built,
  running,
  no_runner,
  skipped,
  cancelled,
  superseded,
  failed,
};

enum class Reason { none, toolchain, build, audit, test, oom, timeout, disk_full, output };

std::string name(Step step);
std::string name(Status status);
/// Empty for Reason::none.
std::string name(Reason reason);

// A later release may have more of each. A status that is not known never counts as a success.
Step parse_step(std::string_view text);
Status parse_status(std::string_view text);
Reason parse_reason(std::string_view text);

inline bool succeeded(Status status) { return status > Status::not_run && status <= Status::built; }

/// How a job or a cell ended.
struct Outcome {
  Status status = Status::not_run;
  Reason reason = Reason::none;
  std::string message;
  std::string hint;
};

}  // namespace wheelgrid
