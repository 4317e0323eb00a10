#pragma once

#include "job/environment/job_context.hpp"
#include "matrix/matrix.hpp"
#include "matrix/schedule/observer.hpp"

namespace wheelgrid {

struct Check {
  std::string name;
  bool ok = true;
  std::string message;
  std::string hint;
};

struct CellChecks {
  std::string name;
  Check build;  // With those of its parts.
  std::optional<Check> test;
};

/// What this machine has, and which cells it can build and test.
struct Diagnosis {
  std::vector<Check> machine;
  std::vector<CellChecks> cells;
};

struct DoctorOptions {
  fs::path store;
  Strings labels;  // Of this machine.
};

/// Fetches nothing. `matrix` may have no cells.
Diagnosis doctor(const Matrix& matrix, const DoctorOptions& options, const Machine& machine,
                 Observer& observer);

}  // namespace wheelgrid
