#pragma once

#include <optional>

#include "environment/site.hpp"
#include "resolve/lock_book.hpp"

namespace wheelgrid {

/// Locks the root and the tools of a recipe. Throws Fault::unavailable for what cannot be had here.
EnvironmentLock lock_environment(Site& site, LockBook& locks, const Recipe& recipe,
                                 Progress& progress);

/// Empty without micromamba. uv only fetches what is locked already, so it is in no key.
std::optional<CondaLock> lock_uv(Site& site, LockBook& locks, Arch machine, Progress& progress);

}  // namespace wheelgrid
