#pragma once

#include "base/text.hpp"
#include "model/recipe.hpp"

namespace wheelgrid {

// What to ask conda-forge for, layer by layer.

/// A shell, the usual tools, and the glibc that they and the job run on.
Strings base_packages(Arch machine);
Strings python_packages(const PythonVersion& python);
/// With `gcc`, that version takes the place of the one that the recipe wants.
Strings compiler_packages(const Recipe& recipe, int gcc = 0);
/// The newest gcc that can be the recipe's compiler, or give its clang headers; 0 for any.
int newest_gcc_for(const Recipe& recipe);
/// The GPU toolkit and `build.packages`; may be empty.
Strings sdk_packages(const Recipe& recipe);

}  // namespace wheelgrid
