#pragma once

#include "run/build_run.hpp"

namespace wheelgrid {

/// Fetches nothing. `matrix` may have no cells.
Checkup check_machine(const Matrix& matrix, const BuildOptions& options, const fs::path& store,
                      Observer& observer);

}  // namespace wheelgrid
