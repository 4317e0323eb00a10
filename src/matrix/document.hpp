#pragma once

#include <string>

#include "base/files.hpp"
#include "util/toml.hpp"

namespace wheelgrid {

/// The root table of a matrix file.
Value read_document(const fs::path& file);
/// The same for the text of such a file. Of a pyproject.toml, it takes `[tool.wheelgrid]`.
Value parse_document(const fs::path& file, std::string text);
/// wheelgrid.toml, or else a pyproject.toml that has the matrix.
fs::path default_matrix_file();

/// Lays a profile over a document: tables merge, overrides are appended, anything else replaces.
void lay_over(Value& document, const Value& layer);

/// Applies `--set KEY=VALUE`, so that it wins over every override.
void apply_assignment(Value& document, const std::string& assignment);

/// The pattern that `--only AXIS=GLOB[,GLOB]` stands for.
Value parse_only(const std::string& argument);

}  // namespace wheelgrid
