#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "environment/requirements.hpp"
#include "environment/site.hpp"
#include "model/records.hpp"

namespace wheelgrid {

/// All that a step needs besides the store: nothing here refers to the checkout or the matrix.
struct StepRequest {
  Manifest manifest;
  std::string source_archive;  // A blob that holds the files of `manifest.source`.
  std::optional<CondaLock> uv;
  std::optional<CondaLock> ccache;
  Bounds bounds;
  int threads = 1;
  int threads_per_compiler = 1;
  fs::path failed_tree;  // Where a build that fails leaves its folder, for `run_shell`.
};

struct StepResult {
  Outcome outcome;
  std::vector<StoredFile> outputs;  // In the store already.
  /// What the backend wants installed before it builds. The step must then run again.
  Strings missing_requirements;
  CompileCounts compiles;
};

/// Builds a private copy of the source in a container.
/// Throws Error when the job cannot be set up; a failed build is an outcome.
StepResult run_build(Site& site, const StepRequest& request, Progress& progress);

/// Opens a shell, or runs `command`, where that build would start; in its failed tree if there is
/// one. Returns the exit code.
int run_shell(Site& site, const StepRequest& request, const std::string& command,
              Progress& progress);

/// The manifest that takes the outputs of a build to artifacts.
Manifest finish_manifest(const Recipe& recipe, const Finishing& settings,
                         std::vector<PartOutput> parts, const JobRecord& build);

/// Runs a repair command on a wheel. Called only for a wheel that needs it; empty where none can.
using Repairer = std::function<StepResult(const StoredFile& wheel, const std::string& command)>;

/// Repairs, stamps and audits each wheel, and passes other files on. A wheel that fails is copied
/// to where the outcome's message says.
StepResult run_finish(Site& site, const Manifest& manifest, const Repairer& repair,
                      Progress& progress);

/// Makes of `build` one that runs `command` on `wheel`, after its `before` hook, since that is
/// where the libraries to bundle are. Its output is the repaired wheel.
StepRequest repair_request(StepRequest build, const CondaLock& tools, const StoredFile& wheel,
                           const std::string& command, const Blobs& blobs);

/// The wheels among its inputs that a test installs.
std::vector<LocalWheel> wheels_to_test(const Manifest& manifest, const Blobs& blobs);

/// Waits for the test's GPUs. Called last, so that none stands idle while packages install.
using GpuClaim = std::function<std::vector<Gpu>()>;

/// Installs the wheels in a clean environment, and runs the test's command.
StepResult run_test(Site& site, const StepRequest& request, const GpuClaim& claim_gpus,
                    Progress& progress);

}  // namespace wheelgrid
