#pragma once

#include <vector>

#include "store/store.hpp"

namespace wheelgrid {

struct CellLog {
  std::string job;
  Step step = Step::build;
  fs::path file;
};

/// Those of its jobs in order, and last that of one which is still running, or was killed.
std::vector<CellLog> logs_of(const std::string& run, const CellRecord& cell,
                             const History& history);

}  // namespace wheelgrid
