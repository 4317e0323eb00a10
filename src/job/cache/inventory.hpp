#pragma once

#include "base/owned.hpp"

namespace wheelgrid {

// An installed toolchain or set of requirements lists its own files, with their sizes and times,
// so that one that has lost or changed any is not used.

constexpr const char* inventory_name = ".inventory";

/// Lists what `folder` holds, once all of that is on the disk.
void write_inventory(const Owned& folder);

/// False too for a folder that is not there. A process looks at a whole one only once.
bool is_whole(const fs::path& folder);

}  // namespace wheelgrid
