#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/toml.hpp"
#include "matrix/matrix.hpp"
#include "matrix/problems.hpp"

namespace wheelgrid {

/// What settings write to.
struct SettingsTarget {
  Cell cell;
  RunSettings run;
};

/// One key of the matrix file, such as `build.image`.
struct Setting {
  std::string name;
  /// Checks a value, whose templates are expanded, and stores it.
  std::function<void(SettingsTarget&, const Value&)> store;
  bool has_entries = false;  // A table that merges key by key, as `build.env` does.
};

/// A value for a setting, or for one entry of it.
struct Assignment {
  const Setting* setting;
  std::string entry;
  const Value* value;
};

/// In the order in which they must be stored: `build.accel` before `build.gpu-archs`.
const std::vector<Setting>& all_settings();
const Setting& setting_named(const std::string& name);

/// The assignments in those entries of `layer` (the root, a part or an override) that are among
/// `tables`. Reports unknown keys, and each fault that shows without a cell.
std::vector<Assignment> read_assignments(const Value& layer, const Strings& tables,
                                         Problems& problems);

/// Reads the `toolkit` table.
std::map<std::string, ToolkitLimits> read_toolkits(const Value& table, Problems& problems);

}  // namespace wheelgrid
