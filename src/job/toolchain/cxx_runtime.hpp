#pragma once

#include <vector>

#include "base/owned.hpp"

namespace wheelgrid {

/// Fills `folder` with a libstdc++ and a libgcc_s to link against, made from the first of
/// `library_folders` that has them. With `folder` first on the link path, a new gcc or clang gives
/// code that needs only the symbol versions that manylinux_2_28 allows.
///
/// This is the idea of Red Hat's gcc-toolset: old symbols come from the system's library, and newer
/// ones are linked in. The shared library is a copy with its newer symbols hidden. The archive is a
/// copy in which every symbol that the system has is undefined: otherwise one new function would
/// bring its whole object file, with a second std::cout or set of locale ids, and crash.
void write_manylinux_runtime(const std::vector<fs::path>& library_folders, const Owned& folder);

}  // namespace wheelgrid
