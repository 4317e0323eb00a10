#pragma once

#include <vector>

#include "base/error.hpp"
#include "job/toolchain/provider.hpp"

namespace wheelgrid {

// Puts an environment together from the pieces of providers.

/// Locks the root and the tools of a recipe. Throws Fault::unavailable for what cannot be had here.
EnvironmentLock lock_environment(const LockRequest& request);
/// The same for a build, which also gets the build tools that its image lacks.
EnvironmentLock lock_build_environment(const LockRequest& request);
/// Throws what would keep this machine from locking or running the recipe. Fetches nothing.
void check_environment(const LockRequest& request);
/// uv, ccache or the repair tools, for a root of this architecture.
LayerLock lock_helper(const std::string& role, Arch machine, const LockRequest& request);

/// Gives a job its root and all of its layers.
void install_environment(const Providers& providers, const Installation& job);
/// The image first, then packages, then the host's tools.
std::vector<Component> describe_environment(const EnvironmentLock& environment,
                                            const Providers& providers = {});

Error not_cross_compiled(Arch arch);

}  // namespace wheelgrid
