#pragma once

#include <vector>

#include "agent/compile/command_line.hpp"
#include "agent/compile/dry_run.hpp"

namespace wheelgrid {

/// What `clang -###` has printed for one HIP file.
struct HipPlan {
  struct Target {
    std::string name;  // gfx90a, or gfx90a+xnack
    Strings compile;
    Strings link;
  };

  std::string messages;
  std::vector<Target> targets;
  Strings bundle;
  Strings host;
};

/// The files between the steps are moved into `folder`, and named after their targets.
HipPlan parse_hip_plan(const std::string& dry_run, const std::string& folder);

}  // namespace wheelgrid
