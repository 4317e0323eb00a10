#pragma once

#include "job/toolchain/provider.hpp"

namespace wheelgrid {

// For providers whose pieces lie in the job's root, where the agent finds them.

/// What the tools of the root say of themselves. An image never changes, so its answer is kept. The
/// host is asked again in every run.
std::string probe_root(const LockRequest& request, EnvironmentLock environment);
/// The version that such an answer gives for "python", "compiler" or "accel"; empty for none.
std::string probed_version(const std::string& tools, const std::string& tool);

}  // namespace wheelgrid
