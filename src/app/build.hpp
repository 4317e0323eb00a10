#pragma once

#include "app/execution.hpp"
#include "run/report.hpp"

namespace wheelgrid {

struct BuildOptions {
  SetupOptions setup;
  ExecutorOptions executor;
  bool force = false;
  std::string group;  // Wins over `run.group`.
};

/// Snapshots the sources, runs the jobs of the matrix, registers each cell as it finishes and
/// copies its files out.
RunReport build(const Matrix& matrix, const BuildOptions& options, const Services& services);

}  // namespace wheelgrid
