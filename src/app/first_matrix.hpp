#pragma once

#include <string>

#include "source/traits.hpp"

namespace wheelgrid {

/// A short, commented matrix file for a project at `source`, which is relative to the file.
std::string first_matrix(const ProjectTraits& project, const std::string& source);

}  // namespace wheelgrid
