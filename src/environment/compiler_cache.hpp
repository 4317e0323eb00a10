#pragma once

#include "environment/workspace.hpp"
#include "model/records.hpp"

namespace wheelgrid {

/// Gives a job the ccache among `helpers`, with the folder that all jobs of its toolchain share.
/// agent/compile_rules.hpp holds the rest.
void attach_compiler_cache(const JobContext& context, const Layers& helpers, const Recipe& recipe,
                           Workspace& workspace, Progress& progress);

/// Counts the hits and misses of a job that has ended, and notes them in its log.
CompileCounts count_compiles(const Events& events, Progress& progress);

}  // namespace wheelgrid
