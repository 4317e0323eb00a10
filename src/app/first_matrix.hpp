#pragma once

#include "app/draft.hpp"
#include "store/source/traits.hpp"

namespace wheelgrid {

/// A short matrix for a project, with the reason for each guess. `source` is its path from there.
Draft first_matrix(const ProjectTraits& project, const std::string& source);

}  // namespace wheelgrid
