#pragma once

#include <functional>
#include <string>
#include <vector>

#include "matrix/matrix.hpp"
#include "matrix/problems.hpp"
#include "model/config/setting.hpp"
#include "util/toml.hpp"

namespace wheelgrid {

/// A value for a setting, or for one entry of it.
struct Assignment {
  const Setting* setting;
  std::string entry;
  const Value* value;
};

/// The assignments in those entries of `layer` (the root, a part or an override) that are among
/// `tables`. Reports unknown keys, and each fault that shows without a cell.
std::vector<Assignment> read_assignments(const Value& layer, const Strings& tables,
                                         Problems& problems);

/// Reads the `toolkit` table.
std::map<std::string, ToolkitLimits> read_toolkits(const Value& table, Problems& problems);

}  // namespace wheelgrid
