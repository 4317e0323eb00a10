#pragma once

#include "base/text.hpp"
#include "model/recipe.hpp"

namespace wheelgrid {

// What to ask conda-forge for, layer by layer.

/// A shell, the usual tools, and the glibc that they and the job run on.
Strings base_packages(Arch machine);
Strings python_packages(const PythonVersion& python);
Strings compiler_packages(const Recipe& recipe);
/// The GPU toolkit and `build.packages`; may be empty.
Strings sdk_packages(const Recipe& recipe);

}  // namespace wheelgrid
