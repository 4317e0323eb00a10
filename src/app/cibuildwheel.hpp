#pragma once

#include "app/draft.hpp"
#include "store/source/traits.hpp"
#include "util/toml.hpp"

namespace wheelgrid {

/// Carries the settings for Linux in `[tool.cibuildwheel]` of `document` over to `draft`, and lists
/// there what it cannot. `pyproject` has the project's dependency groups. False if there are none.
bool carry_over_cibuildwheel(const Value& document, const Value& pyproject,
                             const ProjectTraits& project, Draft& draft);

}  // namespace wheelgrid
