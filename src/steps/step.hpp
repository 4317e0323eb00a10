#pragma once

#include <optional>
#include <string>
#include <vector>

#include "environment/site.hpp"
#include "model/status.hpp"

namespace wheelgrid {

/// All that a step needs besides the store: nothing here refers to the checkout or the matrix.
struct StepRequest {
  Manifest manifest;
  std::string source_archive;  // A blob that holds the files of `manifest.source`.
  std::optional<CondaLock> uv;
  std::optional<std::chrono::seconds> timeout;
  int threads = 1;
};

struct StepResult {
  Outcome outcome;
  std::vector<StoredFile> outputs;  // In the store already.
  /// What the backend wants installed before it builds. The step must then run again.
  Strings missing_requirements;
};

/// Builds a private copy of the source in a container.
/// Throws Error when the job cannot be set up; a failed build is an outcome.
StepResult run_build(Site& site, const StepRequest& request, Progress& progress);

/// The manifest that takes the outputs of a build to artifacts.
Manifest finish_manifest(const Target& target, const std::vector<StoredFile>& built);
/// Checks that each wheel is named for its cell, and passes the files on.
StepResult run_finish(Site& site, const Manifest& manifest, Progress& progress);

}  // namespace wheelgrid
