#pragma once

#include <vector>

#include "agent/compile/dry_run.hpp"
#include "agent/compile/host_flags.hpp"

namespace wheelgrid {

/// What `clang -###` has printed for one HIP file.
struct HipPlan {
  struct Target {
    Strings compile;
    Strings link;
  };

  std::string messages;
  std::vector<Target> targets;
  Strings bundle;
  Strings host;
};

HipPlan parse_hip_plan(const std::string& dry_run);

/// Throws NotUnderstood unless each argument is known to read and write no file of its own.
HostFlags read_hip_flags(const Strings& arguments);

/// A pass of clang without the options by which it lists its dependencies.
Strings without_dependencies(const Strings& pass);

/// The pass that only preprocesses, into `output`.
Strings as_preprocessor(const Strings& pass, const std::string& output);

}  // namespace wheelgrid
