#pragma once

#include "environment/workspace.hpp"
#include "model/records.hpp"

namespace wheelgrid {

/// Gives a job the ccache of `tool`, with the folder that all jobs of its toolchain share.
/// scripts/compile.sh holds the rest.
void attach_compiler_cache(Site& site, const CondaLock& tool, const Recipe& recipe,
                           EnvironmentLock environment, Workspace& workspace, Progress& progress);

/// Counts the hits and misses of a job that has ended, and notes them in its log.
CompileCounts count_compiles(const Workspace& workspace, Progress& progress);

}  // namespace wheelgrid
