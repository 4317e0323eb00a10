#pragma once

#include <vector>

#include "app/execution.hpp"
#include "run/report.hpp"

namespace wheelgrid {

struct AddOptions {
  std::string run;  // The run to join. With none, `matrix` begins one.
  MatrixRequest matrix;
  std::string cell;
  std::vector<fs::path> files;
  SetupOptions setup;
  bool with_test = false;
};

/// Takes files that were built elsewhere for the build of one cell, and finishes them.
RunReport add_files(const AddOptions& options, const Services& services);

}  // namespace wheelgrid
