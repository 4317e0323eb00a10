#pragma once

#include "job/environment/workspace.hpp"

namespace wheelgrid {

/// Gives a build the crates of its Cargo.lock, since it has no network itself. They are fetched
/// once, in a job of their own. `package` is the build's copy of the project, on the host.
void provide_crates(const JobContext& context, const JobSpec& spec, const fs::path& package,
                    Workspace& build, Progress& progress);

}  // namespace wheelgrid
