#pragma once

#include <optional>

#include "environment/site.hpp"
#include "resolve/lock_book.hpp"

namespace wheelgrid {

/// Locks the root and the tools of a recipe. Throws Fault::unavailable for what cannot be had here.
EnvironmentLock lock_environment(Site& site, LockBook& locks, const Recipe& recipe,
                                 Progress& progress);

CondaLock lock_layer(Site& site, LockBook& locks, const Strings& specs, Arch arch,
                     Progress& progress);

/// Throws what would keep this machine from locking or running the recipe. Fetches nothing.
void check_environment(Site& site, LockBook& locks, const Recipe& recipe, Progress& progress);

/// What the tools of an image or of this machine say of themselves.
std::string probe_tools(Site& site, const Recipe& recipe, EnvironmentLock root, Progress& progress);

}  // namespace wheelgrid
