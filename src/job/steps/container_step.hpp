#pragma once

#include "job/environment/workspace.hpp"
#include "job/steps/step.hpp"

namespace wheelgrid {

// What the steps that run in a container share.

/// Gives the job its copy of the source, its inputs, hooks and secrets, the network if it may have
/// it, and `variables` under those of its recipe. Returns the folder of its package on the host.
fs::path prepare_job(Workspace& workspace, const JobSpec& spec, const Variables& variables,
                     const Blobs& blobs, Progress& progress);

/// Why a container of the build or test step did not succeed.
StepResult explain_failure(const ContainerResult& result, const JobSpec& spec,
                           const Workspace& workspace);

}  // namespace wheelgrid
