#pragma once

#include <string>

#include "base/error.hpp"
#include "base/text.hpp"

namespace wheelgrid {

struct ImportedMatrix {
  std::string text;  // A matrix file.
  std::size_t cells = 0;
  Strings left_out;
};

/// A matrix file with a cell for each combination of a job's `strategy.matrix`.
ImportedMatrix import_workflow(const SourceText& workflow, const std::string& job);

}  // namespace wheelgrid
