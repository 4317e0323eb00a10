#pragma once

#include "matrix/matrix.hpp"
#include "schedule/observer.hpp"

namespace wheelgrid {

struct InitOptions {
  MatrixRequest matrix;  // Names the file to write.
  std::string source;    // A folder or an sdist; empty for this folder.
  bool github = false;
  bool force = false;
};

/// Writes a first matrix file, or a GitHub workflow for one. Returns the paths that it wrote.
Strings init_project(const InitOptions& options, Observer& observer);

}  // namespace wheelgrid
