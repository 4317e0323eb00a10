#pragma once

#include <string>

#include "base/owned.hpp"
#include "base/progress.hpp"
#include "job/toolchain/provider.hpp"

namespace wheelgrid {

/// Throws Fault::unavailable unless it is installed.
void require_micromamba();
/// Throws Fault::unavailable if conda-forge offers no such packages.
LayerLock solve_packages(const Strings& specs, Arch arch, const fs::path& cache,
                         Progress& progress);
/// The same, once for all runs.
LayerLock lock_packages(const Strings& specs, Arch arch, const LockRequest& request);
/// Makes `folder`, inside `staging`, a prefix that works once it lies at `seen_as`.
void install_packages(const LayerLock& lock, const Owned& staging, const fs::path& folder,
                      const fs::path& seen_as, const fs::path& cache, Progress& progress);
void discard_conda_downloads(const fs::path& cache, Progress& progress);

}  // namespace wheelgrid
