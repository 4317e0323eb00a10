#pragma once

#include "base/text.hpp"

namespace wheelgrid {

/// How a launcher changes the flags that a project has chosen.
struct FlagPolicy {
  Strings targets;  // The declared ones: sm_80, compute_90, gfx942.
  bool enforces_targets = false;
  int cxx_standard = 0;  // The oldest for a file that is compiled against torch; 0 for any.
};

struct Policed {
  Strings arguments;
  Strings dropped;  // Targets.
};

/// Drops the targets that are not declared, and never adds one that was not asked for. A call that
/// asks for none of the declared ones keeps its first, since the link needs its object.
Policed apply_policy(const Strings& arguments, bool is_nvcc, const FlagPolicy& policy);

/// Whether a call compiles for the very CPU that runs it.
bool targets_own_cpu(const Strings& arguments);

}  // namespace wheelgrid
