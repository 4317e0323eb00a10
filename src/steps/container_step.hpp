#pragma once

#include "environment/workspace.hpp"
#include "steps/step.hpp"

namespace wheelgrid {

// What the steps that run in a container share.

StepResult failure(Reason reason, std::string message, std::string hint = {});

/// Gives the job its copy of the source, its inputs, hooks and secrets, the network if it may have
/// it, and `variables` under those of its recipe. Returns the folder of its package on the host.
fs::path furnish(Workspace& workspace, const StepRequest& request, const Variables& variables,
                 const Blobs& blobs, Progress& progress);

/// Why a container of the build or test step did not succeed.
StepResult explain_failure(const ContainerResult& result, const StepRequest& request,
                           const Workspace& workspace);

}  // namespace wheelgrid
