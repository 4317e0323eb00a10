#pragma once

#include <string>
#include <vector>

#include "run/build_run.hpp"

namespace wheelgrid {

/// Drops the cells that were not selected for `run`. Throws if that leaves none.
void keep_cells_of_run(Matrix& matrix, Store& store, const std::string& run);

/// Tells the cells which of their file names in `run` are published, and so cannot get other bytes.
void mark_published_names(Matrix& matrix, Store& store, const std::string& run);

/// Holds the files of a trial against those that the run has for the same cells.
std::vector<Comparison> compare_with_run(const RunReport& trial, Store& store);

}  // namespace wheelgrid
