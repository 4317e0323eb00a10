#pragma once

#include <vector>

#include "matrix/problems.hpp"
#include "model/cell.hpp"
#include "util/toml.hpp"

namespace wheelgrid {

/// Adds the axes that a `matrix` table names, in its lists, rows or defaults, to `axes`.
void collect_axis_names(const Value& matrix, Strings& axes);

/// The product of a `matrix` table's axes, less `exclude`, then `include`.
/// Faulty values are reported and left out, so that the rest can still be checked.
std::vector<Axes> expand_axes(const Value& matrix, const Strings& known_axes, Problems& problems);

/// The built-in axes of a cell as typed values.
Target target_of(const Axes& axes);

}  // namespace wheelgrid
