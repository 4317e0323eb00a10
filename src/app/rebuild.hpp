#pragma once

#include "app/execution.hpp"
#include "run/report.hpp"

namespace wheelgrid {

struct RebuildOptions {
  std::string run;
  Strings assignments;  // These three as in MatrixRequest.
  Strings only;
  Strings names;
  bool check = false;  // Only compares: the results do not join the run.
  SetupOptions setup;
  ExecutorOptions executor;
};

/// Runs cells of an earlier run again, with its snapshots and locks.
RunReport rebuild(const RebuildOptions& options, const Services& services);

}  // namespace wheelgrid
