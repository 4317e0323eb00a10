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

}  // namespace wheelgrid
